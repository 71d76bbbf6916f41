package cli

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"teams/internal/logging"
	"teams/internal/sanitize"
	"teams/team"
)

// writeJSON writes value as one line.
func writeJSON[T any](output io.Writer, value T) error {
	data, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = output.Write(append(data, '\n'))
	return err
}

// printResult writes a command's result to stdout: value with --json, else lines.
func (a *app) printResult[T any](value T, lines ...string) error {
	if a.jsonOutput {
		return writeJSON(os.Stdout, value)
	}
	if len(lines) == 0 {
		return nil
	}
	_, err := fmt.Println(sanitize.Text(strings.Join(lines, "\n")))
	return err
}

// printInfo writes a line that is not part of the command's result to stderr.
func printInfo(format string, args ...any) {
	fmt.Fprintln(os.Stderr, sanitize.Text(fmt.Sprintf(format, args...)))
}

func printWarning(text string) { printInfo("teams: warning: %s", text) }

// indentContinuationLines prevents the later lines of untrusted text from imitating the command's own output.
func indentContinuationLines(text string) string {
	return strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\n", "\n    ")
}

// formatColumns aligns rows of tab-separated cells.
func formatColumns(rows []string) string {
	var table strings.Builder
	writer := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprint(writer, strings.Join(rows, "\n"))
	logging.WarnOnError(writer.Flush(), "format table")
	return table.String()
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// isInteractive reports whether the command may take over the terminal.
func (a *app) isInteractive() bool {
	return !a.jsonOutput && isTerminal(os.Stdin) && isTerminal(os.Stdout)
}

func isColorEnabled() bool {
	return isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// readTextArg returns argument, or the content of stdin if argument is "-". fieldName names it in an error.
func readTextArg(fieldName, argument string) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)), team.MaxTextBytes+1))
	if err != nil {
		return "", fmt.Errorf("reading %s from stdin: %w", fieldName, err)
	}
	text := string(data)
	return text, team.CheckText(fieldName, text)
}

package permission

import (
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/shell"
)

func isOneOf(word, spaceSeparatedWords string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(" "+spaceSeparatedWords+" ", " "+word+" ")
}

// hasOption reports whether args has one of the letters in a group of short options, or
// one of the space-separated longOptions, which may be abbreviated.
func hasOption(args []string, letters, longOptions string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		if name, isLong := strings.CutPrefix(name, "--"); isLong {
			return name != "" && strings.Contains(" "+longOptions, " "+name)
		}
		return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, letters)
	})
}

// stripWrappers removes the assignments and programs that do not change what command can do.
func stripWrappers(command shell.Command) shell.Command {
	const harmlessVariables = "CI NODE_ENV NO_COLOR FORCE_COLOR LANG LC_ALL TZ TERM COLUMNS RUST_BACKTRACE RUST_LOG " +
		"CGO_ENABLED GOOS GOARCH PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE"
	command.Assignments = slices.DeleteFunc(slices.Clone(command.Assignments), func(assignment string) bool {
		name, _, _ := strings.Cut(assignment, "=")
		return isOneOf(name, harmlessVariables)
	})
	for len(command.Assignments) == 0 {
		words := command.Words
		switch {
		case len(words) > 2 && words[0].Value == "timeout" && strings.Trim(words[1].Value, "0123456789.smh") == "" && words[2].IsLiteral:
			command.Words = words[2:]
		case len(words) > 1 && words[0].Value == "nice" && words[1].IsLiteral && !strings.HasPrefix(words[1].Value, "-"):
			command.Words = words[1:]
		default:
			return command
		}
	}
	return command
}

// isReadOnlyCommand reports whether command is known to change no file and to run no other program.
func isReadOnlyCommand(command shell.Command) bool {
	if len(command.Assignments) > 0 {
		return false
	}
	values := command.ListValues()
	program, args := values[0], values[1:]
	if isOneOf(program, "cat head tail ls wc grep egrep fgrep pwd cd echo true false basename dirname realpath readlink stat du df "+
		"diff cmp comm cut tr nl tac rev paste column od which whoami uname id sleep seq md5sum sha1sum sha256sum") {
		return true
	}
	// The other programs have options that write, and an expansion can produce any option.
	if slices.ContainsFunc(command.Words, mayExpandToOption) {
		return false
	}
	switch program {
	case "git":
		return isReadOnlyGit(args)
	case "rg":
		return !hasOption(args, "", "pre hostname-bin")
	case "find":
		return !slices.ContainsFunc(args, func(arg string) bool {
			return isOneOf(arg, "-delete -exec -execdir -ok -okdir -fls -fprint -fprint0 -fprintf")
		})
	case "sort":
		return !hasOption(args, "oT", "output compress-program temporary-directory")
	case "jq": // it can print the environment, which holds keys
		return !strings.Contains(strings.ToLower(strings.Join(args, " ")), "env")
	case "tree":
		return !hasOption(args, "oR", "")
	case "file":
		return !hasOption(args, "C", "compile")
	case "uniq": // its second operand is an output file
		return !slices.ContainsFunc(args, func(arg string) bool { return arg == "--" || arg == "-" || !strings.HasPrefix(arg, "-") })
	case "sed": // only the form that prints a range of lines
		return len(args) >= 2 && args[0] == "-n" && strings.Trim(args[1], "0123456789,$;p") == "" &&
			!slices.ContainsFunc(args[2:], func(arg string) bool { return strings.HasPrefix(arg, "-") })
	}
	return false
}

func mayExpandToOption(word shell.Word) bool {
	return !word.IsLiteral && (!word.IsGlob || strings.ContainsAny(word.Value[:1], "*?-"))
}

func isReadOnlyGit(args []string) bool {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		switch {
		case isOneOf(args[0], "--no-pager -P --no-optional-locks"):
			args = args[1:]
		case args[0] == "-C" && len(args) > 1:
			args = args[2:]
		default:
			return false
		}
	}
	if len(args) == 0 || hasOption(args, "O", "output open-files-in-pager ext-diff") {
		return false
	}
	subcommand, args := args[0], args[1:]
	switch subcommand {
	case "branch", "tag", "remote":
		return !slices.ContainsFunc(args, func(arg string) bool { return !isOneOf(arg, "-a -r -v -vv -l --all --list --show-current") })
	case "stash", "worktree":
		return len(args) > 0 && isOneOf(args[0], "list show")
	}
	return isOneOf(subcommand, "diff log show status blame grep shortlog describe rev-parse rev-list merge-base ls-files ls-tree "+
		"cat-file diff-tree show-ref for-each-ref name-rev range-diff check-ignore")
}

// isInterpreter reports whether program runs code or a command that its arguments or its input contain.
func isInterpreter(program string) bool {
	return isOneOf(strings.TrimRight(filepath.Base(program), "0123456789."),
		"sh bash zsh dash ksh fish python node deno ruby perl php lua awk gawk eval source") || program == "." || isWrapper(program)
}

// isWrapper reports whether program runs a command that is a suffix of its arguments.
func isWrapper(program string) bool {
	return isOneOf(filepath.Base(program), "env sudo doas xargs nohup nice timeout time command builtin exec stdbuf setsid watch flock")
}

// isFileWriter reports whether a command that is not read-only is known to change files, or to run arbitrary code.
func isFileWriter(command shell.Command) bool {
	values := command.ListValues()
	runsModuleOrTests := len(values) > 1 && isOneOf(values[1], "-m --test test")
	return isInterpreter(values[0]) && !runsModuleOrTests || hasOption(values, "", "write fix in-place") ||
		isOneOf(filepath.Base(values[0]), "rm rmdir unlink mv cp ln touch mkdir chmod chown truncate dd tee install rsync tar unzip "+
			"patch sed ed find sort uniq shred git gofmt")
}

// listCommandSpellings returns the texts that a deny or ask rule for command is matched against.
func listCommandSpellings(command shell.Command) []string {
	values := command.ListValues()
	spellings := []string{command.String()}
	for index, value := range values {
		if index == 0 || isWrapper(values[0]) && index < maxWrapperWords {
			words := slices.Concat([]string{filepath.Base(value)}, values[index+1:])
			spellings = append(spellings, strings.Join(values[index:], " "), strings.Join(words, " "))
		}
		if index > 0 && isInterpreter(values[0]) && isOneOf(values[index-1], "-c -lc -ec eval") {
			for _, nested := range shell.ParseScript(value).Commands {
				spellings = append(spellings, listCommandSpellings(nested)...)
			}
		}
	}
	return spellings
}

// maxWrapperWords bounds the search for the command that a wrapper runs.
const maxWrapperWords = 16

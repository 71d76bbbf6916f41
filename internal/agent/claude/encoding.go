package claude

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"log/slog"

	"teams/internal/logging"
)

// lenientOptions accepts the unpaired surrogates and invalid bytes that agents' text can contain.
func lenientOptions() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// decodeEvent decodes data into event. It logs a failure, and reports whether it succeeded.
func decodeEvent[T any](source string, data []byte, event *T) bool {
	err := json.Unmarshal(data, event, lenientOptions())
	logUndecodable(source, len(data), err)
	return err == nil
}

// readEvent is decodeEvent for the next value of decoder. The end of the input is not logged.
func readEvent[T any](source string, decoder *jsontext.Decoder, event *T) bool {
	err := json.UnmarshalDecode(decoder, event)
	if !errors.Is(err, io.EOF) {
		logUndecodable(source, len(decoder.UnreadBuffer()), err)
	}
	return err == nil
}

// logUndecodable logs err unless it is nil. It omits the offending value, which can be a secret.
func logUndecodable(source string, byteCount int, err error) {
	if err == nil {
		return
	}
	var cause string
	if semanticErr, ok := errors.AsType[*json.SemanticError](err); ok {
		cause = "unexpected value at " + string(semanticErr.JSONPointer)
	} else if _, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		cause = "invalid JSON"
	} else {
		cause = err.Error()
	}
	slog.Debug("undecodable agent event", "agent", "claude", "source", source, "bytes", byteCount, "error", cause)
}

// writeJSONLine writes value as one line of JSON, in one call to writer.Write.
func writeJSONLine[T any](writer io.Writer, value T) error {
	data, err := json.Marshal(value, lenientOptions())
	if err != nil {
		return err
	}
	_, err = writer.Write(append(data, '\n'))
	return err
}

// writeJSONLineContext is writeJSONLine that returns when ctx is done. The write then
// continues until it completes or writer is closed, so the reader never gets a partial line.
func writeJSONLineContext[T any](ctx context.Context, writer io.Writer, value T) error {
	result := make(chan error, 1)
	go func() { result <- writeJSONLine(writer, value) }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// closeOnCancel closes conn when ctx is done, which unblocks its reads and writes.
func closeOnCancel(ctx context.Context, conn io.Closer) (stop func() bool) {
	return context.AfterFunc(ctx, func() { logging.DebugOnError(conn.Close(), "close connection") })
}

// readUntilEOF discards input until reader ends or fails.
func readUntilEOF(reader io.Reader) {
	_, err := io.Copy(io.Discard, reader)
	logging.DebugOnError(err, "read until EOF")
}

// lineWriter calls handleLine for each complete line that is written to it.
type lineWriter struct {
	handleLine  func(line []byte)
	partialLine []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		switch {
		case line[len(line)-1] != '\n':
			w.partialLine = append(w.partialLine, line...)
		case len(w.partialLine) == 0:
			w.handleLine(line)
		default:
			w.handleLine(append(w.partialLine, line...))
			w.partialLine = nil
		}
	}
	return len(data), nil
}

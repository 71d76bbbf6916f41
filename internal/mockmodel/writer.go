package mockmodel

import (
	"fmt"
	"io"
	"net/http"

	"teams/internal/logging"
)

// writeBody logs a failure at debug level, because tests kill agents during a request.
func writeBody(writer io.Writer, text string) {
	_, err := io.WriteString(writer, text)
	logging.DebugOnError(err, "write mock model response")
}

func writeJSON(writer http.ResponseWriter, status int, body string) {
	writer.Header().Set("Content-Type", "application/json")
	writer.WriteHeader(status)
	writeBody(writer, body)
}

// eventStream writes server-sent events.
type eventStream struct{ writer io.Writer }

func newEventStream(writer http.ResponseWriter) eventStream {
	writer.Header().Set("Content-Type", "text/event-stream")
	return eventStream{writer}
}

// writeData writes an unnamed event.
func (s eventStream) writeData(data string) { writeBody(s.writer, "data: "+data+"\n\n") }

// writeEvent writes a named event whose data is a JSON object with that "type". fieldsFormat
// gives the object's other members, each preceded by a comma.
func (s eventStream) writeEvent(eventType, fieldsFormat string, args ...any) {
	writeBody(s.writer, "event: "+eventType+"\n")
	s.writeData(fmt.Sprintf(`{"type":%q%s}`, eventType, fmt.Sprintf(fieldsFormat, args...)))
}

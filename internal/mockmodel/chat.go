package mockmodel

import (
	"crypto/rand"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
)

// serveChat implements OpenAI's Chat Completions API, which OpenCode uses. The API has
// no cache write count, so those tokens are reported as uncached input.
func (s *Server) serveChat(writer http.ResponseWriter, request Request) error {
	var payload struct {
		Model    string           `json:"model"`
		Tools    []jsontext.Value `json:"tools"`
		Messages []roleMessage    `json:"messages"`
	}
	if err := decodeJSON(request.Body, &payload); err != nil {
		return err
	}
	request.Model = payload.Model
	for _, message := range payload.Messages {
		if message.Role == "system" {
			request.System += string(message.Content) + "\n"
		} else {
			request.appendMessage(message.Role == "assistant", string(message.Content))
		}
	}
	for _, schema := range payload.Tools {
		var tool struct {
			Function toolDefinition `json:"function"`
		}
		if err := decodeJSON(schema, &tool); err != nil {
			return err
		}
		request.Tools = append(request.Tools, Tool{Name: tool.Function.Name, Schema: schema})
	}
	reply := s.runScript(request)
	if reply.isFailure() {
		writeFailure(writer, reply, encodeOpenAIError)
		return nil
	}
	writeChatReply(newEventStream(writer), reply)
	return nil
}

func writeChatReply(events eventStream, reply Reply) {
	completionID := rand.Text()
	writeChunk := func(format string, args ...any) {
		events.writeData(fmt.Sprintf(`{"id":%q,"object":"chat.completion.chunk",%s}`, completionID, fmt.Sprintf(format, args...)))
	}
	if reply.Text != "" {
		writeChunk(`"choices":[{"index":0,"delta":{"role":"assistant","content":%s}}]`, QuoteJSON(reply.Text))
	}
	finishReason := "stop"
	for index, call := range reply.Calls {
		finishReason = "tool_calls"
		writeChunk(`"choices":[{"index":0,"delta":{"tool_calls":[`+
			`{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}]}}]`,
			index, QuoteJSON(call.ID), QuoteJSON(call.Name), QuoteJSON(string(call.Input)))
	}
	writeChunk(`"choices":[{"index":0,"delta":{},"finish_reason":%q}],`+
		`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		finishReason, countPromptTokens(), ReplyUsage.Output, ReplyUsage.CacheRead)
	events.writeData("[DONE]")
}

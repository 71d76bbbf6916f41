package mockmodel

import (
	"crypto/rand"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"strings"
)

const namespaceSeparator = "__"

// serveResponses implements OpenAI's Responses API, which Codex uses. The script sees and
// calls a tool in a namespace as NAMESPACE__NAME. The input of a free-form tool, such as
// apply_patch, is a JSON string.
func (s *Server) serveResponses(writer http.ResponseWriter, request Request) error {
	var payload struct {
		Model        string           `json:"model"`
		Instructions string           `json:"instructions"`
		Tools        []jsontext.Value `json:"tools"`
		Input        []struct {
			Type    string      `json:"type"`
			Role    string      `json:"role"`
			Content textContent `json:"content"`
			Output  textContent `json:"output"`
		} `json:"input"`
	}
	if err := decodeJSON(request.Body, &payload); err != nil {
		return err
	}
	request.Model = payload.Model
	request.System = payload.Instructions
	previousFromModel := false
	for _, item := range payload.Input {
		fromModel := item.Role == "assistant" || strings.HasSuffix(item.Type, "_call")
		switch {
		case item.Role == "developer":
			request.System += "\n" + string(item.Content)
		case fromModel && previousFromModel: // consecutive items from the model are one reply
		default:
			request.appendMessage(fromModel, string(item.Content+item.Output))
		}
		previousFromModel = fromModel
	}
	for _, schema := range payload.Tools {
		var tool toolDefinition
		if err := decodeJSON(schema, &tool); err != nil {
			return err
		}
		if tool.Type != "namespace" {
			request.Tools = append(request.Tools, Tool{Name: tool.Name, Schema: schema})
		}
		if err := request.appendTools(tool.Name+namespaceSeparator, tool.Tools); err != nil {
			return err
		}
	}
	reply := s.runScript(request)
	if reply.isFailure() {
		writeFailure(writer, reply, encodeOpenAIError)
		return nil
	}
	writeResponsesReply(newEventStream(writer), reply)
	return nil
}

func writeResponsesReply(events eventStream, reply Reply) {
	const itemDone = "response.output_item.done"
	responseID := rand.Text()
	events.writeEvent("response.created", `,"response":{"id":"resp_%s"}`, responseID)
	if reply.Text != "" {
		events.writeEvent(itemDone, `,"item":{"type":"message","id":"msg_%s","role":"assistant","content":[{"type":"output_text","text":%s}]}`,
			responseID, QuoteJSON(reply.Text))
	}
	for _, call := range reply.Calls {
		callFields := fmt.Sprintf(`"call_id":%s,"name":%s`, QuoteJSON(call.ID), QuoteJSON(call.Name))
		if namespace, name, found := strings.CutLast(call.Name, namespaceSeparator); found {
			callFields = fmt.Sprintf(`"call_id":%s,"namespace":%s,"name":%s`, QuoteJSON(call.ID), QuoteJSON(namespace), QuoteJSON(name))
		}
		if call.Input.Kind() == '"' {
			events.writeEvent(itemDone, `,"item":{"type":"custom_tool_call",%s,"input":%s}`, callFields, call.Input)
		} else {
			events.writeEvent(itemDone, `,"item":{"type":"function_call",%s,"arguments":%s}`, callFields, QuoteJSON(string(call.Input)))
		}
	}
	promptTokens := countPromptTokens()
	events.writeEvent("response.completed", `,"response":{"id":"resp_%s","usage":{"input_tokens":%d,`+
		`"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		responseID, promptTokens, ReplyUsage.CacheRead, ReplyUsage.CacheWrite, ReplyUsage.Output, promptTokens+ReplyUsage.Output)
}

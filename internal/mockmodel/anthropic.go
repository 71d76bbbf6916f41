package mockmodel

import (
	"crypto/rand"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"strings"
)

// anthropicBlock is the JSON of one content block: complete, and as the two parts of a stream.
type anthropicBlock struct{ complete, start, delta string }

// serveAnthropic implements Anthropic's Messages API, which Claude Code uses.
func (s *Server) serveAnthropic(writer http.ResponseWriter, request Request) error {
	var payload struct {
		Model    string           `json:"model"`
		Stream   bool             `json:"stream"`
		System   textContent      `json:"system"`
		Tools    []jsontext.Value `json:"tools"`
		Messages []roleMessage    `json:"messages"`
	}
	if err := decodeJSON(request.Body, &payload); err != nil {
		return err
	}
	request.Model = payload.Model
	request.System = string(payload.System)
	for _, message := range payload.Messages {
		request.appendMessage(message.Role == "assistant", string(message.Content))
	}
	// A request for a prompt suggestion offers tools, but is not part of a turn.
	if !strings.Contains(request.NewText, "SUGGESTION MODE") {
		if err := request.appendTools("", payload.Tools); err != nil {
			return err
		}
	}
	reply, usage, err := s.runBilledScript(request)
	if err != nil {
		return err
	}
	if reply.isFailure() {
		writeFailure(writer, reply, encodeAnthropicError)
		return nil
	}
	writeAnthropicReply(writer, reply, usage, payload.Model, payload.Stream)
	return nil
}

func buildAnthropicBlocks(reply Reply) []anthropicBlock {
	var blocks []anthropicBlock
	if reply.Text != "" {
		text := QuoteJSON(reply.Text)
		blocks = append(blocks, anthropicBlock{
			complete: fmt.Sprintf(`{"type":"text","text":%s}`, text),
			start:    `{"type":"text","text":""}`,
			delta:    fmt.Sprintf(`{"type":"text_delta","text":%s}`, text),
		})
	}
	for _, call := range reply.Calls {
		prefix := fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":`, QuoteJSON(call.ID), QuoteJSON(call.Name))
		blocks = append(blocks, anthropicBlock{
			complete: prefix + string(call.Input) + "}",
			start:    prefix + "{}}",
			delta:    fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, QuoteJSON(string(call.Input))),
		})
	}
	return blocks
}

func writeAnthropicReply(writer http.ResponseWriter, reply Reply, counts Usage, model string, stream bool) {
	blocks := buildAnthropicBlocks(reply)
	stopReason := "end_turn"
	if len(reply.Calls) > 0 {
		stopReason = "tool_use"
	}
	usage := fmt.Sprintf(`"usage":{"input_tokens":%d,"output_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d}`,
		counts.Input, counts.Output, counts.CacheRead, counts.CacheWrite)
	messageFields := fmt.Sprintf(`"id":"msg_%s","type":"message","role":"assistant","model":%s,"stop_sequence":null,%s`,
		rand.Text(), QuoteJSON(model), usage)
	if !stream {
		var content []string
		for _, block := range blocks {
			content = append(content, block.complete)
		}
		body := fmt.Sprintf(`{%s,"stop_reason":%q,"content":[%s]}`, messageFields, stopReason, strings.Join(content, ","))
		writeJSON(writer, http.StatusOK, body)
		return
	}
	events := newEventStream(writer)
	events.writeEvent("message_start", `,"message":{%s,"stop_reason":null,"content":[]}`, messageFields)
	for index, block := range blocks {
		events.writeEvent("content_block_start", `,"index":%d,"content_block":%s`, index, block.start)
		events.writeEvent("content_block_delta", `,"index":%d,"delta":%s`, index, block.delta)
		events.writeEvent("content_block_stop", `,"index":%d`, index)
	}
	events.writeEvent("message_delta", `,"delta":{"stop_reason":%q,"stop_sequence":null},%s`, stopReason, usage)
	events.writeEvent("message_stop", "")
}

package mockmodel

import (
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"hash"
	"strings"
)

// billingHeaderPrefix starts Claude Code's first system block, which varies by session. That the
// API leaves it out of the prompt is an assumption; without it no two sessions could share a prefix.
const billingHeaderPrefix = "x-anthropic-billing-header"

type prefixHash [sha256.Size]byte

// promptBlock is a tool, a system block or a message block. hash and endOffset describe the prefix that it ends.
type promptBlock struct {
	hash      prefixHash
	endOffset int
	tier      cacheTier // zero unless the block has cache_control
}

func (b promptBlock) isBreakpoint() bool {
	return b.tier != cacheTier{} && b.endOffset >= minCachedBytes
}

// rawBlock is a block's JSON, with the fields that affect billing.
type rawBlock struct {
	CacheControl *struct {
		TTL string `json:"ttl"`
	} `json:"cache_control,omitzero"`
	Fields jsontext.Value `json:",embed"`
}

type blockFields struct {
	Name       string    `json:"name"`
	Text       string    `json:"text"`
	IsDeferred bool      `json:"defer_loading"`
	ToolName   string    `json:"tool_name"` // of a tool_reference
	Content    blockList `json:"content"`
}

func (b rawBlock) decodeFields() (fields blockFields, err error) {
	err = decodeJSON(b.Fields, &fields)
	return fields, err
}

// blockList decodes an array of blocks, or a string as one text block. It is empty for any other value.
type blockList []rawBlock

func (l *blockList) UnmarshalJSON(data []byte) error {
	switch jsontext.Value(data).Kind() {
	case '"':
		*l = blockList{{Fields: jsontext.Value(`{"type":"text","text":` + string(data) + `}`)}}
	case '[':
		return decodeJSON(data, (*[]rawBlock)(l))
	default:
	}
	return nil
}

// promptBuilder hashes and measures a prompt's blocks in order.
type promptBuilder struct {
	digest        hash.Hash
	size          int
	blocks        []promptBlock
	deferredTools map[string]jsontext.Value // by name; a schema counts where a tool_reference names it
}

// parsePrompt returns the blocks of a Messages API request: the tools, the system blocks, then the messages.
func parsePrompt(body []byte) ([]promptBlock, error) {
	var payload struct {
		Model      string         `json:"model"`
		Thinking   jsontext.Value `json:"thinking"`
		ToolChoice jsontext.Value `json:"tool_choice"`
		Tools      blockList      `json:"tools"`
		System     blockList      `json:"system"`
		Messages   []struct {
			Role    string    `json:"role"`
			Content blockList `json:"content"`
		} `json:"messages"`
	}
	if err := decodeJSON(body, &payload); err != nil {
		return nil, err
	}
	builder := &promptBuilder{digest: sha256.New(), deferredTools: map[string]jsontext.Value{}}
	if err := builder.addBlocks(payload.Model, append(payload.Tools, payload.System...)); err != nil {
		return nil, err
	}
	for _, message := range payload.Messages { // a change of the options invalidates only the messages
		if err := builder.addBlocks(payload.Model+message.Role+string(payload.Thinking)+string(payload.ToolChoice), message.Content); err != nil {
			return nil, err
		}
	}
	return builder.blocks, nil
}

// addBlocks appends blocks. keyMaterial is part of their hash, but not of their size.
func (b *promptBuilder) addBlocks(keyMaterial string, blocks blockList) error {
	for _, block := range blocks {
		fields, err := block.decodeFields()
		if err != nil {
			return err
		}
		if fields.IsDeferred {
			b.deferredTools[fields.Name] = block.Fields
		}
		if fields.IsDeferred || strings.HasPrefix(fields.Text, billingHeaderPrefix) {
			continue
		}
		content, err := json.Marshal(block.Fields, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return err
		}
		for _, item := range fields.Content {
			itemFields, err := item.decodeFields()
			if err != nil {
				return err
			}
			content = append(content, b.deferredTools[itemFields.ToolName]...)
		}
		b.digest.Write(append([]byte(keyMaterial), content...))
		b.size += len(content)
		parsed := promptBlock{hash: prefixHash(b.digest.Sum(nil)), endOffset: b.size}
		if block.CacheControl != nil {
			parsed.tier = getCacheTier(block.CacheControl.TTL)
		}
		b.blocks = append(b.blocks, parsed)
	}
	return nil
}

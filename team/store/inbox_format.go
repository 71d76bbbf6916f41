package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"teams/team"
)

// An inbox is a JSON array with one entry on each line.
const (
	emptyInbox      = "[]\n"
	entrySeparator  = ",\n"
	inboxTerminator = "]\n"
)

// splitInbox returns the entries of an inbox file without decoding them. With a
// corruptionError it returns the entries that precede the corruption.
func splitInbox(data []byte) ([]jsontext.Value, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), allowInvalidUTF8(), jsontext.AllowDuplicateNames(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
		return nil, corruptionError{errors.Join(errors.New("not a JSON array"), err)}
	}
	var entries []jsontext.Value
	for decoder.PeekKind() != ']' {
		entry, err := decoder.ReadValue()
		if err != nil {
			return entries, corruptionError{err}
		}
		end := int(decoder.InputOffset())
		entries = append(entries, data[end-len(entry):end])
	}
	if _, err := decoder.ReadToken(); err != nil {
		return entries, corruptionError{err}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return entries, corruptionError{errors.New("text after the array")}
	}
	return entries, nil
}

func joinInbox(entries []jsontext.Value) []byte {
	size := len(emptyInbox)
	for _, entry := range entries {
		size += len(entry) + len(entrySeparator)
	}
	data := append(make([]byte, 0, size), '[')
	for index, entry := range entries {
		if index > 0 {
			data = append(data, entrySeparator...)
		}
		data = append(data, bytes.TrimSpace(entry)...)
	}
	return append(data, inboxTerminator...)
}

func decodeMessage(entry jsontext.Value) (team.Message, error) {
	var message team.Message
	if err := json.Unmarshal(entry, &message, allowInvalidUTF8()); err != nil {
		return message, corruptionError{err}
	}
	if message.ID == "" { // written by another program
		message.ID = fmt.Sprintf("%.8x", sha256.Sum256([]byte(message.From+message.Timestamp+message.Text)))
	}
	return message, nil
}

// inboxContent is a parsed inbox file.
type inboxContent struct {
	entries  []jsontext.Value
	messages []team.Message // entries, decoded
}

// readInboxFile parses the file at path. With a corruptionError it returns the
// messages that precede the corruption.
func readInboxFile(path string) (inboxContent, error) {
	data, err := readText(path)
	if err != nil {
		return inboxContent{}, err
	}
	entries, splitErr := splitInbox(data)
	var content inboxContent
	for _, entry := range entries {
		message, err := decodeMessage(entry)
		if err != nil {
			return content, err
		}
		content.add(entry, message)
	}
	return content, splitErr
}

func (c *inboxContent) add(entry jsontext.Value, message team.Message) {
	c.entries = append(c.entries, entry)
	c.messages = append(c.messages, message)
}

func (c *inboxContent) count() team.InboxCounts {
	var counts team.InboxCounts
	for _, message := range c.messages {
		counts = countMessage(counts, message)
	}
	return counts
}

func countMessage(counts team.InboxCounts, message team.Message) team.InboxCounts {
	if !message.Read {
		counts.Unread++
	}
	if !message.Read && !message.Deferred {
		counts.Waking++
	}
	return counts
}

package claude

import (
	"context"
	"errors"
	"net"

	"teams/internal/logging"
)

// The variables in which Claude Code passes its message socket to child processes.
const (
	messageSocketVar = "CLAUDE_CODE_MESSAGING_SOCKET"
	messageTokenVar  = "CLAUDE_CODE_MESSAGING_TOKEN"
)

// messageSocket is the socket on which a Claude Code process accepts messages.
type messageSocket struct {
	Path  string `json:"path"`
	Token string `json:"token"`
}

type authMessage struct {
	Type  string `json:"type"`
	Token string `json:"token"`
}

// userMessage is the input format of both the message socket and the headless stream.
type userMessage struct {
	Type    string `json:"type"`
	Message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	} `json:"message"`
	// Literal prevents the headless stream from running the text as a slash command or
	// reading the files that it mentions.
	Literal bool `json:"client_composed,omitzero"`
}

func newUserMessage(text string, literal bool) userMessage {
	message := userMessage{Type: "user", Literal: literal}
	message.Message.Role = "user"
	message.Message.Content = text
	return message
}

// sendMessage returns once Claude Code has read text. Claude Code may still drop it.
func (m messageSocket) sendMessage(ctx context.Context, text string) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: m.Path})
	if err != nil {
		return err
	}
	defer conn.Close()
	stopClosing := closeOnCancel(ctx, conn)
	defer stopClosing()
	err = errors.Join(writeJSONLine(conn, authMessage{Type: "auth", Token: m.Token}), writeJSONLine(conn, newUserMessage(text, false)))
	if err != nil {
		return err
	}
	// An error from here on means that Claude Code closed first. The receipt decides the outcome.
	logging.DebugOnError(conn.CloseWrite(), "half-close message socket")
	readUntilEOF(conn)
	return nil
}

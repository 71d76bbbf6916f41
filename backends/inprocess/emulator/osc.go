package emulator

import (
	"strings"

	"teams/internal/sanitize"
)

const (
	maxTitleLength = 200
	maxLinkBytes   = 2083 // the longest URL that most terminals accept
)

func (t *Terminal) handleOSC(cmd int, data []byte) {
	payload := string(data)
	_, argument, _ := strings.Cut(payload, ";")
	if cmd == 0 || cmd == 2 {
		t.Modes.Title = sanitize.Line(argument, maxTitleLength)
		return
	}
	// Other payloads are forwarded to the host terminal, so they must not contain a terminator.
	if t.sequenceBytes >= maxSequenceBytes || sanitize.Text(payload) != payload {
		return
	}
	switch cmd {
	case 4:
		for fields := strings.Split(argument, ";"); len(fields) > 1; fields = fields[2:] {
			if fields[1] == "?" {
				t.relayHostReply(QueryKind("4;" + fields[0]))
			}
		}
	case 8:
		if _, url, _ := strings.Cut(argument, ";"); url == "" || len(argument) > maxLinkBytes {
			argument = ""
		}
		t.style.link = internString(argument)
	case 10, 11:
		if argument == "?" {
			t.relayHostReply(QueryKind(payload[:2]))
		}
	case 9, 99, 777:
		if progress, found := strings.CutPrefix(payload, "9;4;"); found {
			t.Modes.Progress = progress
		} else if !strings.Contains(argument, "p=?") { // the reply to a query would go to the visible member
			t.events.Notify("\x1b]" + payload + "\a")
		}
	case 52:
		if !strings.HasSuffix(argument, "?") { // members may not read the clipboard
			t.events.Copy("\x1b]" + payload + "\a")
		}
	}
}

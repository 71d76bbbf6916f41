package emulator

import (
	"fmt"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// CapabilityQueries are the queries to send to the host terminal. Every terminal replies
// to the last one, QueryPrimaryAttributes, so that reply marks the end.
const CapabilityQueries = "\x1b[?u\x1b[>0q\x1b[>c\x1b[16t\x1b[?996n\x1b]10;?\x1b\\\x1b]11;?\x1b\\" +
	"\x1b]4;0;?;1;?;2;?;3;?;4;?;5;?;6;?;7;?;8;?;9;?;10;?;11;?;12;?;13;?;14;?;15;?\x1b\\\x1b[c"

// QueryKind identifies one of CapabilityQueries.
type QueryKind string

// The named kinds. The kind of a color query is its OSC number, such as "11" or "4;15".
const (
	QueryKittyFlags          QueryKind = "kitty flags"
	QueryColorScheme         QueryKind = "color scheme"
	QueryPrimaryAttributes   QueryKind = "primary attributes"
	querySecondaryAttributes QueryKind = "secondary attributes"
	queryVersion             QueryKind = "version"
	queryCellSize            QueryKind = "cell size"
)

// HostCapabilities caches the host terminal's replies to CapabilityQueries, so that visible
// and hidden members get the same replies. The zero value is empty. It is safe for concurrent use.
type HostCapabilities struct {
	replies sync.Map // QueryKind to string
}

// RecordReply stores sequence, which was read from the host terminal, and returns the
// kind of its query. It returns "" if sequence is not a reply.
func (h *HostCapabilities) RecordReply(sequence string) QueryKind {
	matches := func(prefix, suffix string) bool {
		return strings.HasPrefix(sequence, prefix) && strings.HasSuffix(sequence, suffix)
	}
	var kind QueryKind
	switch {
	case matches("\x1b[?", "u"):
		kind = QueryKittyFlags
	case matches("\x1b[?", "c"):
		kind = QueryPrimaryAttributes
	case matches("\x1b[>", "c"):
		kind = querySecondaryAttributes
	case matches("\x1b[?997;", "n"):
		kind = QueryColorScheme
	case matches("\x1b[6;", "t"):
		kind = queryCellSize
	case matches("\x1bP>|", "\x1b\\"):
		kind = queryVersion
	case matches("\x1b]", "") && strings.Contains(sequence, ";rgb"):
		kind = QueryKind(sequence[2:strings.Index(sequence, ";rgb")])
	default:
		return ""
	}
	h.replies.Store(kind, sequence)
	return kind
}

// GetReply returns the host terminal's latest reply of the given kind, or "".
func (h *HostCapabilities) GetReply(kind QueryKind) string {
	stored, _ := h.replies.Load(kind)
	reply, _ := stored.(string)
	return reply
}

// relayHostReply sends the program the host terminal's reply, if there was one.
func (t *Terminal) relayHostReply(kind QueryKind) {
	if reply := t.host.GetReply(kind); reply != "" {
		t.events.Reply(reply)
	}
}

func (t *Terminal) handleQuery(cmd ansi.Cmd, param int) {
	x, y := t.Cursor()
	if t.originMode {
		y -= t.regionTop
	}
	switch {
	case cmd == 'c':
		t.events.Reply("\x1b[?62;22c") // not the host's reply, which may advertise graphics
	case cmd == prefixGreater|'c':
		t.relayHostReply(querySecondaryAttributes)
	case cmd == prefixGreater|'q':
		t.relayHostReply(queryVersion)
	case cmd == 'n' && param == 5:
		t.events.Reply("\x1b[0n")
	case cmd == 'n' && param == 6:
		t.events.Reply(fmt.Sprintf("\x1b[%d;%dR", y+1, x+1))
	case cmd == prefixQuestion|'n' && param == 6:
		t.events.Reply(fmt.Sprintf("\x1b[?%d;%dR", y+1, x+1))
	case cmd == prefixQuestion|'n' && param == 996:
		t.relayHostReply(QueryColorScheme)
	case cmd == 't' && param == 16:
		t.relayHostReply(queryCellSize)
	case cmd == 't' && param == 18:
		t.events.Reply(fmt.Sprintf("\x1b[8;%d;%dt", t.height, t.width))
	case cmd == prefixQuestion|'u' && t.host.GetReply(QueryKittyFlags) != "":
		t.events.Reply(fmt.Sprintf("\x1b[?%du", t.Modes.KittyFlags))
	case cmd == prefixQuestion|intermediateDollar|'p':
		state := 0
		if enabled, supported := t.getPrivateMode(param); enabled {
			state = 1
		} else if supported {
			state = 2
		}
		t.events.Reply(fmt.Sprintf("\x1b[?%d;%d$y", param, state))
	}
}

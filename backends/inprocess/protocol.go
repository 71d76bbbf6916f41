package inprocess

import (
	"encoding/gob"
	"net"
	"sync"

	"teams/backends"
	"teams/internal/errkind"
)

// protocolVersion changes with any type in this file. After an upgrade, a new client can meet a running server.
const protocolVersion = 1

type operation int

const (
	operationOpen operation = iota + 1
	operationCapture
	operationClose
	operationSetRows
	operationNotify
	operationAttach
)

// request is the first value on a connection. The server sends one response, after
// which an operationAttach continues with clientEvent and serverEvent values.
type request struct {
	Version   int
	Operation operation
	Specs     []backends.PaneSpec
	PaneIDs   []backends.PaneID
	Rows      []Row
	Event     serverEvent // for operationNotify
	Terminal  terminalInfo
}

// terminalInfo describes the client's terminal.
type terminalInfo struct {
	Size     backends.Size // zero if there is no terminal
	UseColor bool
	Replies  []string // to emulator.CapabilityQueries
	Input    string   // typed while the replies were read
}

type response struct {
	Error     string
	ErrorKind errkind.Kind
	Text      string
	// IsExiting means that no pane is left, and that the connection closes when the server exits.
	IsExiting bool
}

// clientEvent has one field set.
type clientEvent struct {
	Input string
	Size  backends.Size
}

// serverEvent is output for the client's terminal, or an action that needs the client's environment.
type serverEvent struct {
	Output       []byte
	Clipboard    string
	Notification string
	RingBell     bool
	Error        string // the session has failed
}

// connection exchanges gob values. Any number of goroutines may send, and one may receive.
type connection struct {
	net.Conn
	decoder   *gob.Decoder
	sendMutex sync.Mutex
	encoder   *gob.Encoder
}

func newConnection(conn net.Conn) *connection {
	return &connection{Conn: conn, decoder: gob.NewDecoder(conn), encoder: gob.NewEncoder(conn)}
}

func (c *connection) send[T any](value T) error {
	c.sendMutex.Lock()
	defer c.sendMutex.Unlock()
	return c.encoder.Encode(value)
}

func (c *connection) receive[T any]() (T, error) {
	var value T
	err := c.decoder.Decode(&value)
	return value, err
}

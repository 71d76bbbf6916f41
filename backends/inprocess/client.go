package inprocess

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"teams/backends"
	"teams/internal/logging"
)

// requestTimeout bounds every operation except Attach.
const requestTimeout = 10 * time.Second

// ClientOptions locates a team's server.
type ClientOptions struct {
	SessionRef backends.SessionRef
	// ServerArgv, if set, is the command that calls Serve. The first Open starts it.
	ServerArgv []string
	// CrashLog receives the server's stderr.
	CrashLog string
	// WillAttach makes the first Open query this process's terminal, so that members can use its capabilities.
	WillAttach bool
}

// Client implements backends.Backend by requests to the server, which outlives it.
type Client struct {
	options ClientOptions
	host    *hostTerminal
}

var _ backends.Backend = (*Client)(nil)

// NewClient returns a client for the terminal on stdin and stdout, which need not be one.
func NewClient(options ClientOptions) *Client {
	return &Client{options: options, host: &hostTerminal{input: os.Stdin, output: os.Stdout}}
}

// Open starts each of specs on its own pty. A pane's ID is its label's name, and it
// replaces an exited pane of the same name.
func (c *Client) Open(ctx context.Context, specs []backends.PaneSpec) ([]backends.PaneID, error) {
	open := request{Operation: operationOpen, Specs: specs}
	if c.options.ServerArgv != nil {
		if err := c.startServer(); err != nil {
			return nil, fmt.Errorf("start the pane server: %w", err)
		}
		c.options.ServerArgv = nil
		open.Terminal.Size = c.host.getSize()
	}
	if c.options.WillAttach {
		c.options.WillAttach = false
		open.Terminal = c.host.describe()
	}
	if _, err := c.call(ctx, open); err != nil {
		return nil, err
	}
	ids := make([]backends.PaneID, len(specs))
	for index, spec := range specs {
		ids[index] = backends.PaneID(spec.Label.Name)
	}
	return ids, nil
}

// startServer passes the server a socket that listens already, so no request has to wait for its start.
func (c *Client) startServer() error {
	path := c.options.SessionRef.Socket
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	if err := os.Chmod(path, 0o600); err != nil { // its directory is private meanwhile
		return err
	}
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	crashLog, err := os.OpenFile(c.options.CrashLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer crashLog.Close()
	cmd := exec.Command(c.options.ServerArgv[0], c.options.ServerArgv[1:]...)
	cmd.Stderr = crashLog
	cmd.ExtraFiles = []*os.File{socket}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { logging.DebugOnError(cmd.Wait(), "run pane server") }()
	return nil
}

// GetSessionRef returns the server's socket.
func (c *Client) GetSessionRef() backends.SessionRef { return c.options.SessionRef }

// SetLabel does nothing. SetRows updates the panel.
func (c *Client) SetLabel(context.Context, backends.PaneID, backends.Label) error { return nil }

// SetRows replaces the panel's rows, and rings the bell if a row's Alert has become true.
// A pane without a row is listed after the rows, with its initial label.
func (c *Client) SetRows(ctx context.Context, rows []Row) error {
	_, err := c.call(ctx, request{Operation: operationSetRows, Rows: rows})
	return err
}

// Notify sends a desktop notification through each attached terminal.
func (c *Client) Notify(ctx context.Context, text string, ringBell bool) error {
	_, err := c.call(ctx, request{Operation: operationNotify, Event: serverEvent{Notification: text, RingBell: ringBell}})
	return err
}

// CapturePane returns the text on a pane's screen, even after its process has exited.
func (c *Client) CapturePane(ctx context.Context, id backends.PaneID) (string, error) {
	reply, err := c.call(ctx, request{Operation: operationCapture, PaneIDs: []backends.PaneID{id}})
	return reply.Text, err
}

// Close closes the ptys of the panes ids, each of which retains its last screen. If
// they were the last, it waits for the server to exit.
func (c *Client) Close(ctx context.Context, ids []backends.PaneID) error {
	_, err := c.call(ctx, request{Operation: operationClose, PaneIDs: ids})
	if isServerGone(err) {
		return nil
	}
	return err
}

func isServerGone(err error) bool {
	for _, cause := range []error{syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.EPIPE, os.ErrNotExist, io.EOF} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return false
}

func (c *Client) call(ctx context.Context, sent request) (response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	conn, reply, err := c.connect(ctx, sent)
	if err != nil {
		return reply, err
	}
	if reply.IsExiting {
		_, err = io.Copy(io.Discard, conn)
	}
	return reply, err
}

// connect sends a request and receives its response. The connection is closed when ctx is done.
func (c *Client) connect(ctx context.Context, sent request) (*connection, response, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "unix", c.options.SessionRef.Socket)
	if err != nil {
		return nil, response{}, fmt.Errorf("connect to the pane server: %w", err)
	}
	context.AfterFunc(ctx, func() { logging.DebugOnError(socket.Close(), "close server connection") })
	conn := newConnection(socket)
	sent.Version = protocolVersion
	if err := conn.send(sent); err != nil {
		return nil, response{}, fmt.Errorf("send to the pane server: %w", err)
	}
	reply, err := conn.receive[response]()
	if err != nil {
		return nil, reply, fmt.Errorf("receive from the pane server: %w", err)
	}
	if reply.Error != "" {
		return nil, reply, reply.ErrorKind.Errorf("%s", reply.Error)
	}
	return conn, reply, nil
}

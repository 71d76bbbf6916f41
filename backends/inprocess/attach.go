package inprocess

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"teams/backends"
	"teams/internal/desktop"
	"teams/internal/logging"
)

// Attach relays between this process's terminal and the server, showing the pane id or
// else the one shown last. It restores the terminal and returns when the user detaches,
// the terminal closes, a termination signal arrives, the server exits or ctx is done.
func (c *Client) Attach(ctx context.Context, id backends.PaneID) error {
	if err := c.host.check(); err != nil {
		return err
	}
	ctx, cancel := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT)
	defer cancel()
	resizes := make(chan os.Signal, 1)
	signal.Notify(resizes, syscall.SIGWINCH)
	defer signal.Stop(resizes)

	stopWatchdog, err := c.host.startWatchdog(ctx)
	logging.WarnOnError(err, "start terminal watchdog") // not fatal: stty may be missing
	if err == nil {
		defer stopWatchdog()
	}
	input, restore, err := c.host.enterRawMode()
	if err != nil {
		return err
	}
	defer restore()
	terminal := terminalInfo{Size: c.host.getSize(), UseColor: os.Getenv("NO_COLOR") == ""}
	conn, _, err := c.connect(ctx, request{Operation: operationAttach, PaneIDs: []backends.PaneID{id}, Terminal: terminal})
	if err != nil {
		return err
	}
	defer c.host.leaveScreen(input)
	result := make(chan error, 1)
	go func() { result <- c.relayOutput(ctx, conn) }()
	for events := input; ; {
		var event clientEvent
		select {
		case chunk, isOpen := <-events:
			if !isOpen {
				events = nil
				cancel()
				continue
			}
			event.Input = chunk
		case <-resizes:
			event.Size = c.host.getSize()
		case err := <-result:
			return err
		}
		logging.DebugOnError(conn.send(event), "send terminal input") // relayOutput notices a closed connection
	}
}

// relayOutput applies the server's events until the connection closes.
func (c *Client) relayOutput(ctx context.Context, conn *connection) error {
	for {
		event, err := conn.receive[serverEvent]()
		switch {
		case err != nil:
			logging.DebugOnError(err, "receive from pane server")
			return nil
		case event.Error != "":
			return errors.New(event.Error)
		case event.Clipboard != "":
			c.host.copyToClipboard(ctx, event.Clipboard)
		case event.Notification != "":
			desktop.Notify(ctx, c.host.output, event.Notification, event.RingBell)
		default:
			c.host.writeBytes(event.Output)
		}
	}
}

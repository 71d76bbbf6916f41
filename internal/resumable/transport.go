package resumable

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"

	"teams/internal/logging"
)

// A segment is a header and at most maxSegmentBytes of data. The header has the stream offset
// of the data (8 bytes), the offset up to which the sender has received (8) and the length (4).
const (
	headerBytes     = 20
	maxSegmentBytes = 64 << 10
	endOfStream     = 1<<32 - 1 // as the length
)

// attachment is the state of one transport. Conn.mutex guards it.
type attachment struct {
	err            error
	sentOffset     uint64
	reportedOffset uint64 // the latest acknowledgement that was sent
	isHeartbeatDue bool
}

// Serve carries the stream over transport until either ends, or Serve is called again. It closes transport.
func (c *Conn) Serve(transport io.ReadWriteCloser) error {
	defer func() { logging.DebugOnError(transport.Close(), "close transport") }()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.current != nil {
		c.detachLocked(c.current, errSuperseded)
	}
	attached := &attachment{sentOffset: c.ackedOffset, isHeartbeatDue: true}
	c.current = attached
	go func() { c.detach(attached, c.receiveSegments(attached, transport)) }()
	go func() { c.detach(attached, c.sendSegments(attached, transport)) }()
	for c.isUsableLocked(attached) {
		c.changed.Wait()
	}
	return cmp.Or(c.err, attached.err)
}

func (c *Conn) isUsableLocked(attached *attachment) bool { return c.err == nil && attached.err == nil }

func (c *Conn) detach(attached *attachment, cause error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.detachLocked(attached, cause)
}

func (c *Conn) detachLocked(attached *attachment, cause error) {
	attached.err = cmp.Or(attached.err, cause)
	if c.current == attached {
		c.current = nil
	}
	c.changed.Broadcast()
}

func (c *Conn) sendSegments(attached *attachment, transport io.Writer) error {
	interval := c.lease / heartbeatsPerLease
	heartbeat := time.AfterFunc(interval, func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		attached.isHeartbeatDue = true
		c.changed.Broadcast()
	})
	defer heartbeat.Stop()
	var segment []byte
	for {
		var err error
		segment, err = c.waitForSegment(attached, segment[:0])
		if err != nil {
			return err
		}
		heartbeat.Reset(interval)
		if _, err := transport.Write(segment); err != nil {
			return err
		}
		if binary.BigEndian.Uint32(segment[16:]) == endOfStream {
			c.Abort(net.ErrClosed)
		}
	}
}

// waitForSegment appends the next segment to buffer.
func (c *Conn) waitForSegment(attached *attachment, buffer []byte) ([]byte, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for c.isUsableLocked(attached) {
		attached.sentOffset = max(attached.sentOffset, c.ackedOffset)
		data := c.unacknowledged.Bytes()[attached.sentOffset-c.ackedOffset:]
		data = data[:min(len(data), maxSegmentBytes)]
		length := uint32(len(data))
		if length == 0 && c.isClosing {
			length = endOfStream
		}
		if length == 0 && !attached.isHeartbeatDue && c.receivedOffset-attached.reportedOffset < ackThresholdBytes {
			c.changed.Wait()
			continue
		}
		buffer = binary.BigEndian.AppendUint64(buffer, attached.sentOffset)
		buffer = binary.BigEndian.AppendUint64(buffer, c.receivedOffset)
		buffer = binary.BigEndian.AppendUint32(buffer, length)
		attached.sentOffset += uint64(len(data))
		attached.reportedOffset = c.receivedOffset
		attached.isHeartbeatDue = false
		return append(buffer, data...), nil
	}
	return nil, cmp.Or(c.err, attached.err)
}

func (c *Conn) receiveSegments(attached *attachment, transport io.Reader) error {
	timeout := maxMissedHeartbeats * c.lease / heartbeatsPerLease
	silence := time.AfterFunc(timeout, func() { c.detach(attached, errSilent) })
	defer silence.Stop()
	reader := bufio.NewReader(transport)
	var header [headerBytes]byte
	var data []byte
	for {
		if _, err := io.ReadFull(reader, header[:]); err != nil {
			return err
		}
		length := binary.BigEndian.Uint32(header[16:])
		if length == endOfStream {
			c.Abort(io.EOF)
			return io.EOF
		}
		if length > maxSegmentBytes {
			return c.abortForViolation("a segment of %d bytes exceeds the limit of %d", length, maxSegmentBytes)
		}
		data = append(data[:0], make([]byte, length)...)
		if _, err := io.ReadFull(reader, data); err != nil {
			return err
		}
		silence.Reset(timeout)
		if err := c.acceptSegment(attached, binary.BigEndian.Uint64(header[:]), binary.BigEndian.Uint64(header[8:]), data); err != nil {
			return err
		}
	}
}

func (c *Conn) abortForViolation(format string, args ...any) error {
	err := fmt.Errorf("protocol violation: "+format, args...)
	c.Abort(err)
	return err
}

// acceptSegment stores the part of data that is new, and discards the written bytes before ackedOffset.
func (c *Conn) acceptSegment(attached *attachment, offset, ackedOffset uint64, data []byte) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for c.isUsableLocked(attached) && c.unread.Len() >= maxBufferedBytes {
		c.changed.Wait()
	}
	if offset > c.receivedOffset || ackedOffset > c.ackedOffset+uint64(c.unacknowledged.Len()) {
		c.endLocked(fmt.Errorf("protocol violation: offset %d or acknowledgement %d is beyond the stream", offset, ackedOffset))
	}
	if !c.isUsableLocked(attached) {
		return cmp.Or(c.err, attached.err)
	}
	c.leaseTimer.Reset(c.lease)
	if ackedOffset > c.ackedOffset {
		c.unacknowledged.Next(int(ackedOffset - c.ackedOffset))
		c.ackedOffset = ackedOffset
	}
	if c.unacknowledged.Len() == 0 && c.unacknowledged.Cap() > ackThresholdBytes && len(data) == 0 {
		c.unacknowledged = bytes.Buffer{} // an idle stream keeps no memory of a large transfer
	}
	newData := data[min(c.receivedOffset-offset, uint64(len(data))):]
	c.unread.Write(newData)
	c.receivedOffset += uint64(len(newData))
	c.changed.Broadcast()
	return nil
}

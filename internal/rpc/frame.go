package rpc

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"sync"
)

const (
	// MaxFrameBytes bounds the payload of a frame. The largest legitimate one is an escaped batch of messages.
	MaxFrameBytes    = 8 << 20
	maxChunkBytes    = 64 << 10
	frameHeaderBytes = 5
)

// FrameKind is the first byte of a frame. It is followed by the length of the payload (4 bytes) and the payload.
type FrameKind byte

// The kinds of frame.
const (
	MessageFrame FrameKind = iota + 1 // JSON
	DataFrame                         // a part of a download, of stdin or of stdout; empty at the end of stdin
	StderrFrame
)

// ReadFrame reads one frame. It allocates memory only for the bytes that arrive.
func ReadFrame(reader io.Reader) (FrameKind, []byte, error) {
	var header [frameHeaderBytes]byte
	if _, err := io.ReadFull(reader, header[:]); err != nil {
		return 0, nil, err
	}
	kind := FrameKind(header[0])
	length := int64(binary.BigEndian.Uint32(header[1:]))
	if kind < MessageFrame || kind > StderrFrame || length > MaxFrameBytes {
		return 0, nil, fmt.Errorf("invalid frame: kind %d, with %d bytes of at most %d", kind, length, MaxFrameBytes)
	}
	payload, err := io.ReadAll(io.LimitReader(reader, length))
	if err == nil && int64(len(payload)) < length {
		err = io.ErrUnexpectedEOF
	}
	return kind, payload, err
}

// ReadMessage reads a MessageFrame.
func ReadMessage[T any](reader io.Reader) (message T, err error) {
	kind, payload, err := ReadFrame(reader)
	if err != nil {
		return message, err
	}
	if kind != MessageFrame {
		return message, fmt.Errorf("expected a message, and received a frame of kind %d", kind)
	}
	return DecodeMessage[T](payload)
}

// DecodeMessage decodes the payload of a MessageFrame.
func DecodeMessage[T any](payload []byte) (message T, err error) {
	err = json.Unmarshal(payload, &message, getJSONOptions())
	return message, err
}

func getJSONOptions() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true))
}

// FrameWriter writes frames. It is safe for concurrent use.
type FrameWriter struct {
	mutex  sync.Mutex
	writer io.Writer
}

// NewFrameWriter returns a FrameWriter that passes each frame to writer in one call.
func NewFrameWriter(writer io.Writer) *FrameWriter { return &FrameWriter{writer: writer} }

// WriteFrame writes one frame.
func (w *FrameWriter) WriteFrame(kind FrameKind, payload []byte) error {
	if len(payload) > MaxFrameBytes {
		return fmt.Errorf("a frame of %d bytes exceeds the limit of %d", len(payload), MaxFrameBytes)
	}
	frame := make([]byte, 0, frameHeaderBytes+len(payload))
	frame = binary.BigEndian.AppendUint32(append(frame, byte(kind)), uint32(len(payload)))
	w.mutex.Lock()
	defer w.mutex.Unlock()
	_, err := w.writer.Write(append(frame, payload...))
	return err
}

// WriteMessage writes message as a MessageFrame.
func (w *FrameWriter) WriteMessage[T any](message T) error {
	payload, err := json.Marshal(message, getJSONOptions())
	if err != nil {
		return err
	}
	return w.WriteFrame(MessageFrame, payload)
}

// NewChunkWriter returns a writer that writes its input as non-empty frames of one kind.
func (w *FrameWriter) NewChunkWriter(kind FrameKind) io.Writer {
	return chunkWriter{frames: w, kind: kind}
}

type chunkWriter struct {
	frames *FrameWriter
	kind   FrameKind
}

func (w chunkWriter) Write(data []byte) (writtenCount int, err error) {
	for writtenCount < len(data) {
		chunk := data[writtenCount:min(len(data), writtenCount+maxChunkBytes)]
		if err := w.frames.WriteFrame(w.kind, chunk); err != nil {
			return writtenCount, err
		}
		writtenCount += len(chunk)
	}
	return writtenCount, nil
}

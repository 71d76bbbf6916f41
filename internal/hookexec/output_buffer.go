package hookexec

import (
	"fmt"
	"strings"
)

// MaxOutput is the maximum number of bytes retained from each of stdout and stderr.
const MaxOutput = 16 << 10

const (
	segmentBytes          = MaxOutput / 2
	truncationNoticeBytes = 64
)

// outputBuffer is a writer that retains the head and the tail of a stream: a compiler
// prints its first error at the start, and a test runner its summary at the end.
type outputBuffer struct {
	head, tail []byte
	totalBytes int64
}

func (b *outputBuffer) Write(data []byte) (int, error) {
	b.totalBytes += int64(len(data))
	headBytes := min(len(data), segmentBytes-len(b.head))
	b.head = append(b.head, data[:headBytes]...)
	b.tail = append(b.tail, data[max(headBytes, len(data)-segmentBytes):]...)
	if excessBytes := len(b.tail) - segmentBytes; excessBytes > 0 {
		b.tail = b.tail[:copy(b.tail, b.tail[excessBytes:])]
	}
	return len(data), nil
}

func (b *outputBuffer) String() string {
	text := string(b.head) + string(b.tail)
	if b.totalBytes > MaxOutput {
		head := b.head[:segmentBytes-truncationNoticeBytes]
		text = fmt.Sprintf("%s\n[… %d bytes omitted …]\n%s", head, b.totalBytes-int64(len(head)+segmentBytes), b.tail)
	}
	return strings.ToValidUTF8(text, "?") // a one-byte replacement cannot exceed MaxOutput
}

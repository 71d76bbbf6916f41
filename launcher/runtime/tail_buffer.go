package runtime

import "sync"

// tailBuffer keeps the last maxErrorTextBytes that were written. It is safe for concurrent use.
type tailBuffer struct {
	mutex sync.Mutex
	tail  []byte
}

func (b *tailBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.tail = append(b.tail, data...)
	b.tail = b.tail[max(0, len(b.tail)-maxErrorTextBytes):]
	return len(data), nil
}

// String returns the text as one printable line.
func (b *tailBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return formatErrorText(string(b.tail))
}

package emulator

// deque is a contiguous double-ended queue that reuses the capacity of items removed from its front.
type deque[T any] struct {
	buffer []T
	front  int
}

func (d *deque[T]) items() []T { return d.buffer[d.front:] }

func (d *deque[T]) truncate(length int) { d.buffer = d.buffer[:d.front+length] }

func (d *deque[T]) dropFront(count int) { d.front += count }

func (d *deque[T]) pushBack(items ...T) {
	if len(d.buffer)+len(items) > cap(d.buffer) && d.front > len(d.buffer)/16 {
		d.buffer = append(d.buffer[:0], d.items()...)
		d.front = 0
	}
	d.buffer = append(d.buffer, items...)
}

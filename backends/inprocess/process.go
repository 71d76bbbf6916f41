package inprocess

import (
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"teams/backends"
	"teams/backends/inprocess/emulator"
	"teams/internal/logging"
)

const (
	// maxPendingInputBytes is the amount of unread input above which a member's queries get no reply.
	maxPendingInputBytes = 64 << 10
	// drainTimeout is how long a pty is read after its process exits, since a child may hold it open.
	drainTimeout = 250 * time.Millisecond
	// maxBusyDuration is how long continuous output is processed before the reader sleeps.
	maxBusyDuration = 300 * time.Microsecond
	minBellInterval = time.Second
)

// startPane runs argv on a new pty of the given size, and connects the pty to target.
func (s *server) startPane(target *pane, argv []string, size backends.Size) error {
	if len(argv) == 0 {
		return errors.New("argv is empty")
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	blockingMaster, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(size.Width), Rows: uint16(size.Height)})
	if err != nil {
		return err
	}
	target.ptyMaster, err = reopenNonblocking(blockingMaster)
	if err != nil {
		killAndReap(cmd)
		return err
	}
	target.size = size
	target.screen = emulator.New(size.Width, size.Height, &s.capabilities, s.newEmulatorEvents(target))
	go s.runWithRecover(func() { target.input.copyTo(target.ptyMaster) })
	go s.runWithRecover(func() { s.monitorProcess(target, cmd) })
	return nil
}

// monitorProcess reads the output of cmd until it exits, and then marks target as exited.
func (s *server) monitorProcess(target *pane, cmd *exec.Cmd) {
	reaped := make(chan struct{})
	go func() {
		defer close(reaped)
		logging.DebugOnError(cmd.Wait(), "run pane process", "pane", target.label.Name) // the supervisor reports the member's exit
		logging.DebugOnError(target.ptyMaster.SetReadDeadline(time.Now().Add(drainTimeout)), "set pty deadline", "pane", target.label.Name)
	}()
	s.readOutput(target)
	<-reaped
	target.closePTY()
	target.withScreen((*emulator.Terminal).Finish)
	close(target.exited)
	trySend(s.paneExits, struct{}{})
	for _, attached := range s.listSessions() {
		attached.requestRender()
	}
}

// reopenNonblocking closes file and returns a duplicate whose Close interrupts a Read. creack/pty
// leaves the master in blocking mode, in which a pending Read would prevent the hangup.
func reopenNonblocking(file *os.File) (*os.File, error) {
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

func (s *server) newEmulatorEvents(source *pane) emulator.Events {
	var lastBellTime time.Time
	return emulator.Events{
		Reply: func(reply string) {
			if source.input.countPendingBytes() < maxPendingInputBytes {
				source.input.push(reply)
			}
		},
		Notify: func(sequence string) {
			if sequence == "\a" {
				if time.Since(lastBellTime) < minBellInterval {
					return
				}
				lastBellTime = time.Now()
			}
			s.broadcast(serverEvent{Output: []byte(sequence)})
		},
		Copy: func(sequence string) {
			s.visitViewers(source, func(viewer *session) { viewer.queueOutput(sequence) })
		},
	}
}

// readOutput passes source's output to its emulator until the pty closes. It throttles
// continuous output, so that backpressure blocks the writer and frees the CPU for other members.
func (s *server) readOutput(source *pane) {
	buffer := make([]byte, 16<<10)
	var busyDuration time.Duration
	for {
		readStart := time.Now()
		count, err := source.ptyMaster.Read(buffer)
		if err != nil {
			logging.DebugOnError(err, "read pty", "pane", source.label.Name)
			return
		}
		processingStart := time.Now()
		if processingStart.Sub(readStart) > maxBusyDuration {
			busyDuration = 0
		}
		source.withScreen(func(screen *emulator.Terminal) { screen.ProcessOutput(buffer[:count]) })
		s.visitViewers(source, (*session).requestRender)
		busyDuration += time.Since(processingStart)
		if busyDuration > maxBusyDuration {
			time.Sleep(min(busyDuration, time.Millisecond))
			busyDuration = 0
		}
	}
}

// Package ports reserves blocks of local ports, so that members' servers do not collide.
package ports

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"syscall"

	"teams/internal/logging"
)

// BlockSize is the number of consecutive ports in a block.
const BlockSize = 10

// The blocks are below the ephemeral ports of Linux and macOS, and below Kubernetes' node ports.
const (
	firstBlockPort = 20000
	blockCount     = 1000
	// firstLockPort starts the UDP ports that are the locks of the blocks. Unlike a lock file, a
	// bound port is shared by every user of the machine, and leaves nothing after a crash.
	firstLockPort = firstBlockPort - blockCount
)

// Reservation is a block that no other process can reserve until it is released.
type Reservation struct {
	FirstPort int
	lock      *net.UDPConn // nil if this process may not bind sockets
}

// Release ends the reservation.
func (r Reservation) Release() {
	if r.lock != nil {
		logging.WarnOnError(r.lock.Close(), "release port block", "port", r.FirstPort)
	}
}

// Reserve reserves the block at preferredPort if it is available, and otherwise a random block on which
// nothing listens. It skips the blocks in listAssignedPorts, which it calls while holding a block's lock.
func Reserve(preferredPort int, listAssignedPorts func() []int) (Reservation, error) {
	startIndex := rand.IntN(blockCount)
	if preferredPort >= firstBlockPort {
		startIndex = (preferredPort - firstBlockPort) / BlockSize
	}
	for offset := range blockCount {
		index := (startIndex + offset) % blockCount
		lock, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: firstLockPort + index})
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		logging.DebugOnError(err, "lock port block")
		reservation := Reservation{FirstPort: firstBlockPort + index*BlockSize, lock: lock}
		// A listener in the preferred block is most likely the server that its setup started.
		isUsable := reservation.FirstPort == preferredPort || !hasListener(reservation.FirstPort)
		if isUsable && !slices.Contains(listAssignedPorts(), reservation.FirstPort) {
			return reservation, nil
		}
		reservation.Release()
	}
	return Reservation{}, fmt.Errorf("no block of %d ports is free between %d and %d",
		BlockSize, firstBlockPort, firstBlockPort+blockCount*BlockSize-1)
}

func hasListener(firstPort int) bool {
	for port := firstPort; port < firstPort+BlockSize; port++ {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if errors.Is(err, syscall.EADDRINUSE) {
			return true
		}
		if err == nil {
			err = listener.Close()
		}
		logging.DebugOnError(err, "probe port", "port", port)
	}
	return false
}

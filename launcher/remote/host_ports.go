package remote

import (
	"os"
	"path/filepath"
	"strconv"

	"teams/internal/logging"
	"teams/internal/ports"
	"teams/team"
)

// reservePorts reserves the member's ports on this host until this process exits, in place of
// those of the launching machine. It prefers the ports of the previous session in memberDir.
func (h *hostSession) reservePorts(memberDir string) {
	path := filepath.Join(memberDir, "port")
	previousPort := 0
	if content, err := os.ReadFile(path); err == nil {
		previousPort, err = strconv.Atoi(string(content))
		logging.DebugOnError(err, "parse previous port")
	}
	reservation, err := ports.Reserve(previousPort, func() []int { return nil })
	if err != nil { // most members need no port
		logging.WarnOnError(err, "reserve ports")
		return
	}
	h.portReservation = reservation
	port := strconv.Itoa(reservation.FirstPort)
	h.spec.Env = append(h.spec.Env, team.PortVar+"="+port)
	logging.WarnOnError(os.WriteFile(path, []byte(port), 0o600), "record port")
}

package inprocess

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"teams/internal/logging"
)

// copyToClipboard copies text without blocking. OSC 52 also works over ssh, but tmux, macOS
// Terminal and GNOME Terminal ignore it by default, so a clipboard program is run as well.
func (h *hostTerminal) copyToClipboard(ctx context.Context, text string) {
	h.writeString(ansi.SetSystemClipboard(text))
	var argv []string
	switch {
	case os.Getenv("TMUX") != "":
		argv = []string{"tmux", "load-buffer", "-w", "-"}
	case runtime.GOOS == "darwin":
		argv = []string{"pbcopy"}
	case os.Getenv("WAYLAND_DISPLAY") != "":
		argv = []string{"wl-copy"}
	case os.Getenv("DISPLAY") != "":
		argv = []string{"xclip", "-selection", "clipboard"}
	default:
		return
	}
	go func() {
		cmd := exec.CommandContext(context.WithoutCancel(ctx), argv[0], argv[1:]...)
		cmd.Stdin = strings.NewReader(text)
		logging.DebugOnError(cmd.Run(), "run clipboard program", "program", argv[0]) // it may not be installed
	}()
}

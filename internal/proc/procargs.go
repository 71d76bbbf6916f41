package proc

import (
	"encoding/binary"
	"slices"
	"strings"
)

// parseProcargs splits the value of macOS's kern.procargs2: the argument count,
// the program's path, NUL padding, the arguments, then the environment up to an
// empty string. It has no build constraint, so that it is tested on Linux.
func parseProcargs(data []byte) (args, env []string) {
	if len(data) < 4 {
		return nil, nil
	}
	argCount := int(binary.NativeEndian.Uint32(data))
	_, rest, _ := strings.Cut(string(data[4:]), "\x00")
	fields := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	if argCount > len(fields) {
		return nil, nil
	}
	args, env = fields[:argCount:argCount], fields[argCount:]
	if end := slices.Index(env, ""); end >= 0 {
		env = env[:end]
	}
	return args, env
}

package testenv

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"

	"teams/internal/logging"
	"teams/internal/shell"
)

// HostUser is the second user, which scripts/with-host-user creates in its own namespaces.
const HostUser = "teams-test"

// NamespacesVar is set by that script.
const NamespacesVar = "TEAMS_TEST_NAMESPACES"

// SSHHost is a private sshd. Its Env is that of HostUser, and shares no file with the client's.
type SSHHost struct {
	*Env
	// URL is the value of --host.
	URL string

	client    *Env
	serverPID int
	address   string
	linkName  string // the client's end of the link to an isolated host
}

var linkCount atomic.Int32

// StartSSHHost starts a host on loopback, which e reaches as ssh://name. Call Publish after changing its Env.
func (e *Env) StartSSHHost(name string) *SSHHost {
	e.T.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	e.RequireNoError(err)
	e.RequireNoError(listener.Close())
	host := e.newSSHHost(name)
	host.startServer(listener.Addr().String())
	host.address = listener.Addr().String()
	host.register(name, host.address)
	return host
}

// StartIsolatedSSHHost is StartSSHHost for a host in its own network namespace, whose link can be cut and delayed.
func (e *Env) StartIsolatedSSHHost(name string) *SSHHost {
	e.T.Helper()
	host := e.newSSHHost(name)
	host.startServer("0.0.0.0:22", "unshare", "--net")
	linkIndex := linkCount.Add(1)
	host.linkName = fmt.Sprint("link", linkIndex)
	subnet := fmt.Sprintf("10.77.%d.", linkIndex)
	pid := strconv.Itoa(host.serverPID)
	e.MustRun("ip", "link", "add", "name", host.linkName, "type", "veth", "peer", "name", "eth0", "netns", pid)
	e.T.Cleanup(func() { e.Run("ip", "link", "delete", host.linkName) })
	e.MustRun("ip", "address", "add", subnet+"1/24", "dev", host.linkName)
	e.MustRun("ip", "link", "set", host.linkName, "up")
	e.MustRun("nsenter", "--net", "--target", pid, "ip", "address", "add", subnet+"2/24", "dev", "eth0")
	host.SetLinkUp(true)
	host.address = subnet + "2:22"
	host.register(name, host.address)
	return host
}

// SetLinkUp restores the link to an isolated host, or makes it drop every packet.
func (h *SSHHost) SetLinkUp(isUp bool) {
	h.T.Helper()
	state := map[bool]string{true: "up", false: "down"}[isUp]
	h.client.MustRun("nsenter", "--net", "--target", strconv.Itoa(h.serverPID), "ip", "link", "set", "eth0", state)
}

func (e *Env) newSSHHost(name string) *SSHHost {
	e.T.Helper()
	if os.Getenv(NamespacesVar) == "" {
		e.T.Fatalf("an ssh host needs a second user and a private network; run this through scripts/with-host-user")
	}
	host := &SSHHost{Env: New(e.T), URL: "ssh://" + name, client: e}
	e.RequireNoError(os.RemoveAll(host.Project))
	host.Project = host.Home
	return host
}

func (h *SSHHost) getSSHDir() string { return h.client.Root + "/ssh" }

func (h *SSHHost) startServer(listenAddress string, prefix ...string) {
	h.T.Helper()
	directory := h.getSSHDir()
	if err := os.Mkdir(directory, 0o700); err == nil {
		for _, key := range []string{"/client", "/server"} {
			h.client.MustRun("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory+key)
		}
	}
	h.WriteFile(h.Home+"/authorized_keys", h.ReadFile(directory+"/client.pub"))
	configPath := directory + "/" + strings.TrimPrefix(h.URL, "ssh://") + ".conf"
	h.WriteFile(configPath, fmt.Sprintf("ListenAddress %s\nHostKey %s/server\nAuthorizedKeysFile %s/authorized_keys\nSetEnv HOME=%[3]s\n"+
		"UsePAM no\nStrictModes no\nPidFile none\nPasswordAuthentication no\nKexAlgorithms curve25519-sha256\n",
		listenAddress, directory, h.Home))
	h.Publish()
	ctx, cancel := context.WithCancel(context.Background())
	argv := append(prefix, "/usr/sbin/sshd", "-D", "-E", configPath+".log", "-f", configPath)
	server := exec.CommandContext(ctx, argv[0], argv[1:]...)
	h.RequireNoError(server.Start())
	h.serverPID = server.Process.Pid
	h.T.Cleanup(func() {
		cancel()
		logging.DebugOnError(server.Wait(), "run sshd")
	})
	h.client.WaitUntil("sshd to listen", func() bool { return strings.Contains(h.ReadFile(configPath+".log"), "Server listening") })
}

// register adds name to the client's configuration. ssh does not use HOME, so a wrapper names the file.
func (h *SSHHost) register(name, address string) {
	h.T.Helper()
	directory := h.getSSHDir()
	hostName, port, err := net.SplitHostPort(address)
	h.RequireNoError(err)
	h.WriteFile(directory+"/known_hosts", "test-server "+h.ReadFile(directory+"/server.pub"))
	h.WriteFile(directory+"/config", h.ReadFile(directory+"/config")+fmt.Sprintf(
		"Host %s\nHostName %s\nPort %s\nUser %s\nHostKeyAlias test-server\nIdentityFile %s/client\nIdentitiesOnly yes\n"+
			"UserKnownHostsFile %[5]s/known_hosts\nGlobalKnownHostsFile /dev/null\n", name, hostName, port, HostUser, directory))
	h.WriteFile(h.client.BinDir+"/ssh", "#!/bin/sh\nexec /usr/bin/ssh -F "+directory+"/config \"$@\"\n")
}

// ForgetHostKey makes the key of every host unknown to the client.
func (h *SSHHost) ForgetHostKey() { h.WriteFile(h.getSSHDir()+"/known_hosts", "") }

// Publish makes the host's login shell export Vars, and gives its files to HostUser.
func (h *SSHHost) Publish() {
	h.T.Helper()
	h.WriteFile(h.Home+"/.profile", "echo Welcome\nexport "+shell.Join(h.Vars)+"\n")
	h.client.MustRun("chown", "-hR", HostUser+":", h.Root)
}

// GetRootDir returns the directory in which teams keeps its files on the host.
func (h *SSHHost) GetRootDir() string { return h.Home + "/.local/state/teams-remote" }

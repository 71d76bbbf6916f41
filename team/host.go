package team

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"teams/internal/errkind"
)

// HostKind is the way in which a host is reached.
type HostKind string

// The kinds of host.
const (
	LocalHost      HostKind = "local"
	SSHHost        HostKind = "ssh"
	KubernetesHost HostKind = "k8s"
	ContainerHost  HostKind = "container"
)

const maxHostBytes = 512

// Host is a parsed value of --host, or of a member's host key.
type Host struct {
	Kind HostKind
	// User, Name and Port are those of an SSHHost. Only Name is required.
	User, Name, Port string
	// Context and Namespace are those of a KubernetesHost. Empty selects kubectl's current one.
	Context, Namespace string
}

// ParseHost parses "local", "container", "ssh://[USER@]HOST[:PORT]" or "k8s://CONTEXT/NAMESPACE". Empty text is local.
func ParseHost(text string) (Host, error) {
	scheme, address, hasScheme := strings.Cut(strings.TrimSpace(text), "://")
	kind := HostKind(strings.ToLower(scheme))
	switch {
	case len(text) > maxHostBytes || strings.ContainsFunc(address, func(character rune) bool { return character <= ' ' }):
	case !hasScheme && (kind == "" || kind == LocalHost):
		return Host{Kind: LocalHost}, nil
	case !hasScheme && kind == ContainerHost:
		return Host{Kind: ContainerHost}, nil
	case hasScheme && kind == SSHHost:
		return parseSSHHost(address)
	case hasScheme && kind == KubernetesHost:
		return parseKubernetesHost(address)
	}
	return Host{}, errkind.Usage.Errorf("%.80q is not a host; use ssh://[USER@]HOST[:PORT], k8s://CONTEXT/NAMESPACE, container or local", text)
}

func parseSSHHost(address string) (Host, error) {
	parsed, err := url.Parse("ssh://" + strings.TrimSuffix(address, "/"))
	if _, hasPassword := getPassword(parsed); hasPassword {
		return Host{}, errkind.Usage.Errorf("an ssh host cannot contain a password; use a key or ssh-agent")
	}
	invalidErr := errkind.Usage.Errorf("%.80q is not an ssh host; use ssh://[USER@]HOST[:PORT]", "ssh://"+address)
	if err != nil || parsed.Path != "" || strings.ContainsAny(address, "?#") {
		return Host{}, invalidErr
	}
	host := Host{Kind: SSHHost, User: parsed.User.Username(), Name: parsed.Hostname(), Port: parsed.Port()}
	// ssh would read a leading "-" as an option, and expands both names in a ProxyCommand.
	isName := regexp.MustCompile(`^[\pL\pN_:][\pL\pN_.:@+%-]*$`).MatchString
	if !isName(host.Name) || host.User != "" && !isName(host.User) {
		return Host{}, invalidErr
	}
	if port, err := strconv.ParseUint(host.Port, 10, 16); host.Port != "" && (err != nil || port == 0) {
		return Host{}, invalidErr
	}
	return host, nil
}

func getPassword(address *url.URL) (password string, isSet bool) {
	if address == nil {
		return "", false
	}
	return address.User.Password()
}

func parseKubernetesHost(address string) (Host, error) {
	host := Host{Kind: KubernetesHost, Context: address}
	if context, namespace, found := strings.CutLast(address, "/"); found { // the name of an EKS context contains a slash
		host.Context = context
		host.Namespace = namespace
	}
	if !regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)?$`).MatchString(host.Namespace) {
		return Host{}, errkind.Usage.Errorf("%.80q is not a Kubernetes namespace; use k8s://CONTEXT/NAMESPACE", host.Namespace)
	}
	return host, nil
}

// String returns the canonical text of h, which ParseHost accepts.
func (h Host) String() string {
	switch h.Kind {
	case SSHHost:
		address := url.URL{Scheme: string(SSHHost), Host: h.Name}
		if strings.Contains(h.Name, ":") {
			address.Host = "[" + h.Name + "]"
		}
		if h.Port != "" {
			address.Host += ":" + h.Port
		}
		if h.User != "" {
			address.User = url.User(h.User)
		}
		return address.String()
	case KubernetesHost:
		return string(KubernetesHost) + "://" + h.Context + "/" + h.Namespace
	default:
		return string(h.Kind)
	}
}

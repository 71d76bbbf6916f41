package runtime

// The variables that a pod or container gives to `teams remote`.
const (
	// RootDirVar is the directory of the uploaded executable and of the clones. The user may set it on an ssh host.
	RootDirVar = "TEAMS_REMOTE_DIR"
	// InstanceFIFO and InstancePIDFile are in that directory. See instanceScript.
	InstanceFIFO    = "instance.fifo"
	InstancePIDFile = "instance.pid"
)

// instanceRootDir is the value of RootDirVar in a pod or container.
const instanceRootDir = "/tmp/teams-remote"

// instanceScript is the main process of a pod or container. It exits when InstanceFIFO has no writer.
// `teams remote` is one while it runs, and sleep is one until that has had time to start. So the
// instance ends by itself if the launching machine is lost. SIGTERM is passed to the process in
// InstancePIDFile, which then has the grace period to save the member's work. The script contains
// no "$(" or "$$", which Kubernetes would expand.
const instanceScript = `mkdir -p "$` + RootDirVar + `" && cd "$` + RootDirVar + `" || exit
mkfifo ` + InstanceFIFO + ` || [ -p ` + InstanceFIFO + ` ] || exit
sleep 120 >` + InstanceFIFO + ` &
echo $! >` + StartupPIDFile + `
cat ` + InstanceFIFO + ` &
reader=$!
trap 'for file in *.pid; do read -r pid <"$file"; kill "$pid"; done 2>/dev/null' TERM INT
until wait $reader; do kill -0 $reader || exit; done`

// StartupPIDFile names the sleep of instanceScript, which `teams remote` ends once it has opened InstanceFIFO.
const StartupPIDFile = "startup.pid"

package emulator

// Host is an alias of HostCapabilities for internal/dashboard. Delete it once that has no use of it.
type Host = HostCapabilities

// HistoryRows is an alias of MaxScrollbackRows for scripts/bench. Delete it once that has no use of it.
const HistoryRows = MaxScrollbackRows

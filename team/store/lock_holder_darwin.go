package store

// describeLockHolder returns "": macOS does not report the holder of a flock.
func describeLockHolder(string) string { return "" }

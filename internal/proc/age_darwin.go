package proc

import "time"

func getAge(process processInfo) time.Duration { return time.Since(time.Unix(0, process.startTime)) }

package store

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"

	"teams/team"
)

var taskStatuses = [...]team.TaskStatus{team.Pending, team.InProgress, team.Completed}

const failedStatusIndex = len(taskStatuses)

// indexCache is the stored form of a team.TaskIndex. It is valid while its
// checksum is correct and the task directory has modifiedAtNanos. It is
// invalidated before every write, so a crash cannot leave a wrong one.
type indexCache struct {
	team.TaskIndex
	modifiedAtNanos int64
}

// indexHeaderBytes is the size of the header: the length and the checksum of the body.
const indexHeaderBytes = 8

// indexVersion seeds the checksum, so that a cache with another layout is invalid.
const indexVersion = 2

const ownerSeparator = "/" // no name contains it

func computeIndexChecksum(body []byte) uint32 {
	return crc32.Update(indexVersion, crc32.IEEETable, body)
}

func (c *indexCache) encode() []byte {
	data := make([]byte, indexHeaderBytes, 64+16*len(c.Summaries))
	appendInt := func(value int) { data = binary.AppendUvarint(data, uint64(value)) }
	appendString := func(value string) {
		appendInt(len(value))
		data = append(data, value...)
	}
	data = binary.AppendUvarint(data, uint64(c.modifiedAtNanos))
	appendInt(c.LastID)
	appendInt(len(c.Summaries))
	for _, summary := range c.Summaries {
		appendInt(summary.ID)
		if summary.Failed {
			appendInt(failedStatusIndex)
		} else {
			appendInt(slices.Index(taskStatuses[:], summary.Status))
		}
		appendInt(summary.Priority)
		appendString(summary.PreviousOwner)
		appendString(summary.Owner)
		appendString(strings.Join(summary.ExcludedOwners, ownerSeparator))
		appendInt(len(summary.BlockedBy))
		for _, id := range summary.BlockedBy {
			appendInt(id)
		}
	}
	binary.LittleEndian.PutUint32(data, uint32(len(data)-indexHeaderBytes))
	binary.LittleEndian.PutUint32(data[4:], computeIndexChecksum(data[indexHeaderBytes:]))
	return data
}

// indexDecoder reads a body whose checksum is correct.
type indexDecoder struct {
	body   []byte
	text   string // body, converted once so that strings share its memory
	offset int
}

func (d *indexDecoder) readUint64() uint64 {
	value, size := binary.Uvarint(d.body[d.offset:])
	d.offset += size
	return value
}

func (d *indexDecoder) readInt() int { return int(d.readUint64()) }

func (d *indexDecoder) readString() string {
	length := d.readInt()
	d.offset += length
	return d.text[d.offset-length : d.offset]
}

// decodeIndexCache reports false if data is not a valid cache.
func decodeIndexCache(data []byte) (cache indexCache, ok bool) {
	if len(data) < indexHeaderBytes {
		return cache, false
	}
	size := int(binary.LittleEndian.Uint32(data))
	body := data[indexHeaderBytes:]
	if size == 0 || size > len(body) || computeIndexChecksum(body[:size]) != binary.LittleEndian.Uint32(data[4:]) {
		return cache, false
	}
	decoder := indexDecoder{body: body, text: string(body[:size])}
	cache.modifiedAtNanos = int64(decoder.readUint64())
	cache.LastID = decoder.readInt()
	cache.Summaries = make([]team.TaskSummary, decoder.readInt())
	ids := make([]int, 0, len(cache.Summaries)) // backs every BlockedBy
	for index := range cache.Summaries {
		summary := &cache.Summaries[index]
		summary.ID = decoder.readInt()
		statusIndex := decoder.readInt()
		summary.Failed = statusIndex == failedStatusIndex
		summary.Status = team.Pending
		if !summary.Failed {
			summary.Status = taskStatuses[statusIndex]
		}
		summary.Priority = decoder.readInt()
		summary.PreviousOwner = decoder.readString()
		summary.Owner = decoder.readString()
		if owners := decoder.readString(); owners != "" {
			summary.ExcludedOwners = strings.Split(owners, ownerSeparator)
		}
		start := len(ids)
		for range decoder.readInt() {
			ids = append(ids, decoder.readInt())
		}
		summary.BlockedBy = slices.Clip(ids[start:])
	}
	return cache, true
}

package deltalog

import (
	"fmt"
	"time"
)

// At selects a state of a table. The zero value is [Latest].
type At struct {
	kind    atKind
	version int64
	time    time.Time
	name    string
}

type atKind int

const (
	atLatest atKind = iota
	atVersion
	atTime
	atName
)

// Latest selects the newest version.
func Latest() At { return At{} }

// Version selects a version by its number.
func Version(version int64) At { return At{kind: atVersion, version: version} }

// AsOf selects the version that was the newest at a time, to the millisecond.
// A time after the last commit selects the latest version, unless it is also
// in the future. That, and a time before the earliest version that the log can
// rebuild, is [ErrUnavailable].
func AsOf(t time.Time) At { return At{kind: atTime, time: t} }

// Named selects a named snapshot. Names ignore case.
func Named(name string) At { return At{kind: atName, name: name} }

// String describes the selection for people.
func (a At) String() string {
	switch a.kind {
	case atVersion:
		return fmt.Sprintf("version %d", a.version)
	case atTime:
		return "the version as of " + formatTime(a.time)
	case atName:
		return "snapshot " + a.name
	}
	return "the latest version"
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

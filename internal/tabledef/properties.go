package tabledef

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/deltactl/deltactl/internal/errs"
)

// Names of table properties.
const (
	PropAppendOnly              = "delta.appendOnly"
	PropChangeDataFeed          = "delta.enableChangeDataFeed"
	PropCheckpointInterval      = "delta.checkpointInterval"
	PropCheckpointPolicy        = "delta.checkpointPolicy"
	PropCheckpointProtection    = "delta.requireCheckpointProtectionBeforeVersion"
	PropColumnMappingMode       = "delta.columnMapping.mode"
	PropMaxColumnID             = "delta.columnMapping.maxColumnId"
	PropDeletedFileRetention    = "delta.deletedFileRetentionDuration"
	PropDeletionVectors         = "delta.enableDeletionVectors"
	PropExpiredLogCleanup       = "delta.enableExpiredLogCleanup"
	PropICT                     = "delta.enableInCommitTimestamps"
	PropICTEnablementTimestamp  = "delta.inCommitTimestampEnablementTimestamp"
	PropICTEnablementVersion    = "delta.inCommitTimestampEnablementVersion"
	PropIcebergCompatV1         = "delta.enableIcebergCompatV1"
	PropIcebergCompatV2         = "delta.enableIcebergCompatV2"
	PropIsolationLevel          = "delta.isolationLevel"
	PropLogRetention            = "delta.logRetentionDuration"
	PropNumIndexedCols          = "delta.dataSkippingNumIndexedCols"
	PropRowCommitVersionColumn  = "delta.rowTracking.materializedRowCommitVersionColumnName"
	PropRowIDColumn             = "delta.rowTracking.materializedRowIdColumnName"
	PropRowTracking             = "delta.enableRowTracking"
	PropRowTrackingSuspended    = "delta.rowTrackingSuspended"
	PropSetTransactionRetention = "delta.setTransactionRetentionDuration"
	PropStatsAsJSON             = "delta.checkpoint.writeStatsAsJson"
	PropStatsAsStruct           = "delta.checkpoint.writeStatsAsStruct"
	PropStatsColumns            = "delta.dataSkippingStatsColumns"
	PropTargetFileSize          = "delta.targetFileSize"
	PropTypeWidening            = "delta.enableTypeWidening"
	PropEventTimeColumn         = "deltactl.eventTimeColumn"
	PropSnapshotTTL             = "deltactl.snapshotTTL"
)

// Property returns a property's value. As in Spark, the name's case matters.
func (d *Def) Property(name string) (string, bool) {
	value, ok := d.Metadata.Configuration[name]
	return value, ok
}

// Bool returns a boolean property, or fallback unless it is "true" or "false".
func (d *Def) Bool(name string, fallback bool) bool {
	switch value, _ := d.Property(name); strings.ToLower(strings.TrimSpace(value)) {
	case "true":
		return true
	case "false":
		return false
	}
	return fallback
}

// Int returns an integer property, or fallback if it is not set.
func (d *Def) Int(name string, fallback int64) (int64, error) {
	value, ok := d.Property(name)
	if !ok {
		return fallback, nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	if err != nil {
		return 0, badProperty(name, value, errors.New("it is not an integer"))
	}
	return n, nil
}

// Duration returns a property such as "interval 7 days", or fallback if it is not set.
func (d *Def) Duration(name string, fallback time.Duration) (time.Duration, error) {
	value, ok := d.Property(name)
	if !ok {
		return fallback, nil
	}
	duration, err := ParseInterval(value)
	if err != nil {
		return 0, badProperty(name, value, err)
	}
	return duration, nil
}

func badProperty(name, value string, cause error) error {
	return errs.WithHint(errs.New(errs.ErrCorrupt, "table property %s is %q: %v", name, value, cause),
		"correct it with: deltactl alter TABLE --set %s=VALUE", name)
}

// DeletedFileRetention returns how long a removed data file must be kept.
func (d *Def) DeletedFileRetention() (time.Duration, error) {
	return d.Duration(PropDeletedFileRetention, 7*24*time.Hour)
}

// LogRetention returns how long a commit must be kept.
func (d *Def) LogRetention() (time.Duration, error) {
	return d.Duration(PropLogRetention, 30*24*time.Hour)
}

// ParseInterval reads a duration as Spark writes it in a property: an optional
// "interval", then pairs such as "1 week 2 days". Months and years have no
// fixed length and are refused. Anything over 292 years counts as that long.
func ParseInterval(text string) (time.Duration, error) {
	words := strings.Fields(strings.ToLower(text))
	if len(words) > 0 && words[0] == "interval" {
		words = words[1:]
	}
	if len(words) == 0 || len(words)%2 != 0 {
		return 0, errors.New(`it is not an interval like "interval 7 days"`)
	}
	total := new(big.Rat)
	for i := 0; i < len(words); i += 2 {
		digits := strings.Trim(words[i], "'")
		if len(digits) > 40 || strings.Trim(digits, "0123456789.") != "" {
			return 0, fmt.Errorf("%q is not a number of 0 or more", words[i])
		}
		count, ok := new(big.Rat).SetString(digits)
		unit := intervalUnit(strings.TrimSuffix(words[i+1], "s"))
		if !ok || unit == 0 {
			return 0, fmt.Errorf("%q is not a number of weeks, days, hours, minutes or seconds", words[i]+" "+words[i+1])
		}
		total.Add(total, count.Mul(count, big.NewRat(int64(unit), 1)))
	}
	nanoseconds := new(big.Int).Quo(total.Num(), total.Denom())
	if !nanoseconds.IsInt64() {
		return math.MaxInt64, nil
	}
	return time.Duration(nanoseconds.Int64()), nil
}

func intervalUnit(name string) time.Duration {
	switch name {
	case "week":
		return 7 * 24 * time.Hour
	case "day":
		return 24 * time.Hour
	case "hour":
		return time.Hour
	case "minute":
		return time.Minute
	case "second":
		return time.Second
	case "millisecond":
		return time.Millisecond
	case "microsecond":
		return time.Microsecond
	case "nanosecond":
		return time.Nanosecond
	}
	return 0
}

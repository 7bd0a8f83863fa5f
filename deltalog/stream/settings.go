package stream

import (
	"strconv"
	"strings"

	"github.com/deltactl/deltactl/internal/errs"
)

// Set gives an option a value from text, and reports whether it knows the name.
// The names, in any case, are those of SQL's SETTINGS:
//
//	seek_to                                as ParseSeek reads it, in o.Location
//	enable_backfill_from_historical_store  0, 1, true or false
//	force_backfill_in_order                likewise
//	recovery_policy                        strict or best_effort
//	replay_speed                           a number
//	replay_time_column, event_time_column  a column's name
func (o *Options) Set(name, value string) (known bool, err error) {
	truth := func() bool {
		b, parseErr := strconv.ParseBool(strings.ToLower(value))
		if parseErr != nil {
			err = errs.New(errs.ErrInvalidArgument, "%s is 0 or 1, not %q", name, value)
		}
		return b
	}
	switch strings.ToLower(name) {
	case "seek_to":
		o.Seek, err = ParseSeek(value, o.Location)
	case "enable_backfill_from_historical_store":
		o.NoBackfill = !truth()
	case "force_backfill_in_order":
		o.BackfillInOrder = truth()
	case "recovery_policy":
		o.Recovery, err = ParseRecoveryPolicy(value)
	case "replay_speed":
		if o.ReplaySpeed, err = strconv.ParseFloat(value, 64); err != nil || !validSpeed(o.ReplaySpeed) {
			err = errs.New(errs.ErrInvalidArgument, "%s is 0 or a positive number, not %q", name, value)
		}
	case "replay_time_column":
		o.ReplayTimeColumn = value
	case "event_time_column":
		o.EventTimeColumn = value
	default:
		return false, nil
	}
	return true, err
}

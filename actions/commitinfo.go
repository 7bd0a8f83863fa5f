package actions

import (
	stdjson "encoding/json"
	"maps"

	"github.com/go-json-experiment/json"
)

// CommitInfo says who made a commit and how. The protocol lets it hold any
// JSON, so a member whose value does not fit its field here is kept in Extra.
type CommitInfo struct {
	// InCommitTimestamp is the commit's time on tables that enable the feature.
	InCommitTimestamp *int64 `json:"inCommitTimestamp,omitzero"`
	// Timestamp is the writer's clock, or 0. Time travel never uses it.
	Timestamp int64  `json:"timestamp,omitzero"`
	UserID    string `json:"userId,omitzero"`
	UserName  string `json:"userName,omitzero"`
	Operation string `json:"operation,omitzero"`
	// OperationParameters and OperationMetrics hold strings, the only values
	// that every engine reads. Any other value is read as its JSON text.
	OperationParameters map[string]string `json:"operationParameters,omitzero"`
	ReadVersion         *int64            `json:"readVersion,omitzero"`
	IsolationLevel      string            `json:"isolationLevel,omitzero"`
	IsBlindAppend       *bool             `json:"isBlindAppend,omitzero"`
	OperationMetrics    map[string]string `json:"operationMetrics,omitzero"`
	UserMetadata        string            `json:"userMetadata,omitzero"`
	EngineInfo          string            `json:"engineInfo,omitzero"`
	// TxnID is unique to the transaction that made the commit.
	TxnID string `json:"txnId,omitzero"`
	Extra Extra  `json:",embed"`

	_ struct{}
}

// UnmarshalJSON accepts any JSON value.
func (c *CommitInfo) UnmarshalJSON(data []byte) error {
	*c = CommitInfo{}
	if len(data) == 0 || data[0] != '{' {
		return nil
	}
	var members Extra
	if err := json.Unmarshal(data, &members, decodeOptions); err != nil {
		return err
	}
	maps.DeleteFunc(members, c.take)
	if len(members) > 0 {
		c.Extra = members
	}
	return nil
}

// take stores a member in its field, and reports whether it fitted one.
func (c *CommitInfo) take(name string, value stdjson.RawMessage) bool {
	switch name {
	case "inCommitTimestamp":
		return fit(value, &c.InCommitTimestamp)
	case "timestamp":
		return fit(value, &c.Timestamp)
	case "userId":
		return fit(value, &c.UserID)
	case "userName":
		return fit(value, &c.UserName)
	case "operation":
		return fit(value, &c.Operation)
	case "operationParameters":
		return fitStrings(value, &c.OperationParameters)
	case "readVersion":
		return fit(value, &c.ReadVersion)
	case "isolationLevel":
		return fit(value, &c.IsolationLevel)
	case "isBlindAppend":
		return fit(value, &c.IsBlindAppend)
	case "operationMetrics":
		return fitStrings(value, &c.OperationMetrics)
	case "userMetadata":
		return fit(value, &c.UserMetadata)
	case "engineInfo":
		return fit(value, &c.EngineInfo)
	case "txnId":
		return fit(value, &c.TxnID)
	}
	return false
}

func fit[T any](value []byte, field *T) bool {
	var v T
	if json.Unmarshal(value, &v, decodeOptions) != nil {
		return false
	}
	*field = v
	return true
}

func fitStrings(value []byte, field *map[string]string) bool {
	var members Extra
	if !fit(value, &members) {
		return false
	}
	if members == nil {
		return true
	}
	*field = make(map[string]string, len(members))
	for name, raw := range members {
		text := string(raw)
		if raw[0] == '"' {
			fit(raw, &text)
		}
		(*field)[name] = text
	}
	return true
}

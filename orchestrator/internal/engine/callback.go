package engine

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/junban-run/junban/internal/jsonvalue"
	"github.com/junban-run/junban/orchestrator/internal/api"
)

// callbackToken is good for the current attempt of this record alone.
func (t *task) callbackToken(r *run) string {
	signature := hmac.New(sha256.New, []byte(r.Secret))
	signature.Write([]byte(t.attemptKey()))
	return base64.RawURLEncoding.EncodeToString([]byte(RecordName(t.key))) + "." + lowerBase32.EncodeToString(signature.Sum(nil)[:20])
}

// Callback takes a service's word that a job has ended. Whatever is not a plain end only brings the next poll
// forward, as does any callback for a task that uses secrets, which only a runner can mask.
func (tx *Tx) Callback(token string, body []byte) {
	t, r := tx.calledBack(token)
	if t == nil {
		refuse(api.Forbidden("this callback URL does not belong to a current attempt"))
	}
	if t.Phase != claimed && t.Phase != resting && t.Phase != offered {
		return
	}
	var status struct {
		State, Error string
		Output       any
	}
	def := tx.definition(r.Version).Task(t.Name)
	plain := jsonvalue.Unmarshal(body, &status) == nil && len(def.Secrets) == 0 && def.Settings["status"] == nil
	tx.edit(t)
	switch {
	case t.Phase == claimed:
		t.Nudged = true
	case plain && status.State == "succeeded":
		var output json.RawMessage
		if status.Output != nil {
			output = must(jsonvalue.Encode(status.Output))
		}
		t.keepOutput(output, false)
		tx.bytes += len(t.Output)
		t.logf("The service reported success by callback.")
		t.end(tx, api.Success, "")
	case plain && status.State == "failed":
		t.logf("The service reported a failure by callback.")
		t.end(tx, api.Failed, cmp.Or(status.Error, "the job failed and gave no reason"))
	case t.Phase == resting:
		t.offer(tx)
	}
}

func (tx *Tx) calledBack(token string) (*task, *run) {
	encoded, _, _ := strings.Cut(token, ".")
	name, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return nil, nil
	}
	t := load[*task](tx, parseRecordName(string(name)))
	if t == nil || t.Notice != nil {
		return nil, nil
	}
	r := load[*run](tx, t.Run)
	if r == nil || !hmac.Equal([]byte(token), []byte(t.callbackToken(r))) {
		return nil, nil
	}
	return t, r
}

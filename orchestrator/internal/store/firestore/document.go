package firestore

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"

	"github.com/junban-run/junban/orchestrator/internal/store"
)

// Collection holds every record.
const Collection = "junban"

const (
	// keyField is the group, the separator and the ID, so that a group is a range of one field.
	keyField = "key"
	// queueField is the lane and the due time as one number. It and the next two are absent when nothing is due.
	queueField = "queue"
	laneField  = "lane"
	dueField   = "due"
	bodyField  = "body"
	// replacesField is the previous revision. Firestore keeps the update time of a write that changes nothing.
	replacesField = "replaces"

	// The separator sorts before every character of a key, and groupEnd right after it.
	separator = "\x01"
	groupEnd  = "\x02"

	dueBits = 55
)

func joined(key store.Key) string { return key.Group + separator + key.ID }

// name hashes the key, which spreads writes evenly and fits any key into a document ID.
func (s *Store) name(key store.Key) string {
	sum := sha256.Sum256([]byte(joined(key)))
	return s.database + "/documents/" + Collection + "/" + hex.EncodeToString(sum[:16])
}

// queuePlace orders by lane, then by time. Times more than 500,000 years from now share the ends of their lane.
func queuePlace(lane store.Lane, due int64) *pb.Value {
	const half = 1 << (dueBits - 1)
	return integer(int64(lane)<<dueBits + max(-half, min(due, half-1)))
}

func integer(n int64) *pb.Value { return &pb.Value{ValueType: &pb.Value_IntegerValue{IntegerValue: n}} }

func text(s string) *pb.Value { return &pb.Value{ValueType: &pb.Value_StringValue{StringValue: s}} }

func (s *Store) encode(record store.Record) *pb.Document {
	fields := map[string]*pb.Value{
		keyField:      text(joined(record.Key)),
		bodyField:     {ValueType: &pb.Value_BytesValue{BytesValue: record.Body}},
		replacesField: integer(int64(record.Revision)),
	}
	if record.Due != 0 {
		fields[queueField] = queuePlace(record.Lane, record.Due)
		fields[laneField] = integer(int64(record.Lane))
		fields[dueField] = integer(record.Due)
	}
	return &pb.Document{Name: s.name(record.Key), Fields: fields}
}

func decode(document *pb.Document) (store.Record, error) {
	fields := document.GetFields()
	group, id, ok := strings.Cut(fields[keyField].GetStringValue(), separator)
	if !ok {
		return store.Record{}, fmt.Errorf("the document %s is not a junban record", document.GetName())
	}
	write := store.Write{Record: store.Record{
		Key:  store.Key{Group: group, ID: id},
		Due:  fields[dueField].GetIntegerValue(),
		Lane: store.Lane(fields[laneField].GetIntegerValue()),
		Body: fields[bodyField].GetBytesValue(),
	}}
	return write.Stored(store.Revision(document.GetUpdateTime().AsTime().UnixMicro())), nil
}

# Names every line of the orders file that load.awk could not read, and fails if there is one.
function refuse(why) {
	print FILENAME ":" NR ": " why | "cat >&2"
	bad++
}
BEGIN { FS = "," }
{ sub(/\r$/, "") }
NR == 1 { if ($0 !~ /day,store,product,quantity,price$/) refuse("the header must be day,store,product,quantity,price"); next }
$0 == "" { next }
NF != 5 { refuse("expected 5 fields, found " NF); next }
$1 !~ /^[0-9]+$/ || $1 < 1 || $1 > 31 { refuse("day must be from 1 to 31") }
$2 == "" || $3 == "" || ($2 $3) ~ /["\\\t]/ { refuse("store and product must be names without quotes, backslashes or tabs") }
$4 !~ /^(0|[1-9][0-9]*)$/ || $5 !~ /^(0|[1-9][0-9]*)$/ { refuse("quantity and price must be whole numbers") }
{ rows++ }
END {
	if (!rows) refuse("there are no orders")
	if (bad) exit 1
	printf "{\"rows\": %d}\n", rows
}

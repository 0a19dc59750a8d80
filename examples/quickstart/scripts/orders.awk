# Reads an orders file for the script that follows it, which sees each good line as day, store, product, quantity and
# price. Every bad line is named on standard error, and fails the task.
function refuse(why) {
	print FILENAME ":" NR ": " why | "cat >&2"
	bad++
}
function trim(text) {
	gsub(/^[ "]+|[ "\r]+$/, "", text)
	return text
}
function whole(name,   text) {
	text = trim($column[name])
	if (text !~ /^[0-9]+$/) refuse(name " must be a whole number, not \"" text "\"")
	return text + 0
}
function label(name,   text) {
	text = trim($column[name])
	if (text == "" || text ~ /["\\\t\r]/) refuse(name " must be a name without quotes, backslashes or tabs")
	return text
}
BEGIN { FS = "," }
NR == 1 { sub(/^\357\273\277/, "") }
/^[ ,\t\r]*$/ { next }
!width {
	width = NF
	for (i = 1; i <= NF; i++) column[tolower(trim($i))] = i
	if (column["day"] && column["store"] && column["product"] && column["quantity"] && column["price"]) next
	refuse("the first line must name the columns day, store, product, quantity and price, with commas between them")
	exit
}
NF != width { refuse("expected " width " fields, found " NF); next }
{
	before = bad
	day = whole("day"); store = label("store"); product = label("product"); quantity = whole("quantity"); price = whole("price")
	if (bad == before && (day < 1 || day > 31)) refuse("day must be from 1 to 31")
	if (bad > before) next
	rows++
}
END {
	if (!rows && !bad) refuse("there are no orders")
	if (bad) exit 1
}

# Prints the orders for the day of the month of `date` as one line of JSON, so that any date has data.
BEGIN { FS = ","; day = substr(date, 9, 2) + 0; printf "{\"orders\": [" }
{ sub(/\r$/, "") }
NR > 1 && $1 + 0 == day {
	printf "%s{\"store\": \"%s\", \"product\": \"%s\", \"quantity\": %s, \"price\": %s}", comma, $2, $3, $4, $5
	comma = ", "
}
END { print "]}" }

# Follows orders.awk. Prints the orders for the run's day of the month as one line of JSON, so that any date has data.
day == substr(ENVIRON["JUNBAN_DATE"], 9, 2) + 0 {
	orders = orders comma sprintf("{\"store\": \"%s\", \"product\": \"%s\", \"quantity\": %.0f, \"price\": %.0f}", store, product, quantity, price)
	comma = ", "
}
END { print "{\"orders\": [" orders "]}" }

# Follows orders.awk, which has refused any bad line by now.
END { printf "{\"rows\": %d}\n", rows }

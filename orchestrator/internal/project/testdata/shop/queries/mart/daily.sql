SELECT store, SUM(amount) AS amount FROM dwh.orders GROUP BY store

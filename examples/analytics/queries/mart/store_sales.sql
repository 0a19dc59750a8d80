SELECT day, store_id, region, COUNT(*) AS orders, SUM(total) AS revenue
FROM dwh.orders
JOIN dwh.stores USING (store_id)
WHERE day = @date
GROUP BY day, store_id, region

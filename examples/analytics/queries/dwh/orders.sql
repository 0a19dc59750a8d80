SELECT DATE(ordered_at, 'Asia/Tokyo') AS day, order_id, store_id, total
FROM lake.orders
WHERE DATE(ordered_at, 'Asia/Tokyo') = @date
QUALIFY ROW_NUMBER() OVER (PARTITION BY order_id ORDER BY updated_at DESC) = 1

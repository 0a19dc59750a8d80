SELECT day, store_id, sku, quantity, IF(currency = 'USD', amount * @usd, amount) AS amount_yen
FROM raw.receipts
WHERE day = @date

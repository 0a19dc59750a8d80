SELECT day, region, SUM(revenue) AS revenue
FROM mart.store_sales
WHERE day = @date
GROUP BY day, region

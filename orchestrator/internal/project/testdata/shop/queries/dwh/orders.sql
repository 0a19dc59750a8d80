SELECT *
FROM `${{ stage.project }}.raw.orders`
WHERE day = @date

INSERT OVERWRITE TABLE campaign_to_date PARTITION (dt = '${dt}')
SELECT campaign_id, SUM(impressions), SUM(clicks)
FROM (
  SELECT campaign_id, impressions, clicks FROM campaign_to_date WHERE dt = CAST(DATE_SUB('${dt}', 1) AS STRING)
  UNION ALL
  SELECT campaign_id, impressions, clicks FROM campaign_daily WHERE dt = '${dt}'
) days
GROUP BY campaign_id;

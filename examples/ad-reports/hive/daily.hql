INSERT OVERWRITE TABLE campaign_daily PARTITION (dt = '${dt}')
SELECT campaign_id, SUM(impression), SUM(click)
FROM (
  SELECT campaign_id, 1 AS impression, 0 AS click FROM impressions WHERE dt = '${dt}'
  UNION ALL
  SELECT campaign_id, 0 AS impression, 1 AS click FROM clicks WHERE dt = '${dt}'
) events
GROUP BY campaign_id;

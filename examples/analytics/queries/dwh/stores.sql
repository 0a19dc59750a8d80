SELECT store_id, name, region
FROM lake.stores

SELECT * FROM raw.stores

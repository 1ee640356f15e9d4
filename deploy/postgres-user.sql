-- Run once, by psql 15 or later, as the superuser. riskserve gets a database and no other powers.
\getenv password POSTGRES_PASSWORD
CREATE ROLE riskserve LOGIN PASSWORD :'password';
CREATE DATABASE riskserve OWNER riskserve ENCODING 'UTF8' TEMPLATE template0;
-- The image gave the superuser the same password. Without one, it can sign in only locally.
ALTER ROLE CURRENT_USER PASSWORD NULL;
